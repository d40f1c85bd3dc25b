import pytest
from attrs import evolve

from covledger.testing import RunnerContract

CASE = "from django.test import TestCase\nimport cart\nclass T(TestCase):\n"


class TestContract(RunnerContract):
    files = {
        "manage.py": "import os\nfrom django.core.management import execute_from_command_line as execute\n"
        "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute()\n",
        "settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
        "cart.py": "total = 1\n",
        "test_good.py": CASE + " def test_total(self): cart.total\n",
        "test_bad.py": CASE + " def test_sum(self): self.assertEqual(2, 3)\n",
    }
    passing, failing = "test_good.T.test_total", "test_bad.T.test_sum"

    @pytest.fixture(autouse=True)
    def _find_django(self, environment):
        self.environment = environment("django5")

    def prepare(self, repo, host):
        host.environment = evolve(host.environment, basics={**host.environment.basics, "VIRTUAL_ENV": self.environment})
