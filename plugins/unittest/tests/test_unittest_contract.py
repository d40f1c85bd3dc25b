from covledger.testing import RunnerContract


class TestContract(RunnerContract):
    files = {
        "cart.py": "total = 1\n",
        "test_good.py": "import unittest, cart\nclass T(unittest.TestCase):\n def test_total(self): cart.total\n",
        "test_bad.py": "import unittest\nclass T(unittest.TestCase):\n def test_sum(self): self.assertEqual(2, 3)\n",
    }
    passing, failing = "test_good.T.test_total", "test_bad.T.test_sum"
