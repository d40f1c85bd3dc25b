import unittest

from shop.cart import total


class CartTest(unittest.TestCase):
    def test_total_adds_the_prices(self):
        self.assertEqual(total([2, 3]), 5)
