import pytest

from covledger.testing import RunnerContract


class TestContract(RunnerContract):
    files = {
        "package.json": '{"devDependencies": {"vitest": "*"}}',
        "cart.js": "export const total = () => 1;",
        "good.test.js": "import { test } from 'vitest'; import { total } from './cart'; test('total', () => total());",
        "bad.test.js": "import { expect, test } from 'vitest'; test('sum', () => expect(2).toBe(3));",
    }
    passing, failing = "good.test.js::total", "bad.test.js::sum"

    @pytest.fixture(autouse=True)
    def _packages(self, install):
        install()
