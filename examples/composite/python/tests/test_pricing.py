import unittest

from pricing import discounted


class Pricing(unittest.TestCase):
    def test_no_code_changes_nothing(self):
        assert discounted(100) == 100
