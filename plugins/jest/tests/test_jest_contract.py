import pytest

from covledger.testing import RunnerContract


class TestContract(RunnerContract):
    files = {
        "package.json": '{"devDependencies": {"jest": "*"}}',
        "cart.js": "exports.total = () => 1;",
        "good.test.js": "const { total } = require('./cart'); test('total', () => { total(); });",
        "bad.test.js": "test('sum', () => expect(2).toBe(3));",
    }
    passing, failing = "good.test.js::total", "bad.test.js::sum"

    @pytest.fixture(autouse=True)
    def _packages(self, install):
        install()
