from attrs import evolve

from covledger.testing import RunnerContract


class TestContract(RunnerContract):
    files = {
        "pytest.ini": "",
        "cart.py": "total = 1\n",
        "test_good.py": "import cart\ndef test_total(): assert cart.total == 1\n",
        "test_bad.py": "def test_sum(): assert 1 + 1 == 3\n",
    }
    passing, failing = "test_good.py::test_total", "test_bad.py::test_sum"

    def prepare(self, repo, host):
        # The plugins in covledger's own environment take seconds to load.
        basics = {**host.environment.basics, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        host.environment = evolve(host.environment, basics=basics)
