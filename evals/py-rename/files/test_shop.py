import unittest

from shop import calc, receipt


class ShopTest(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(calc(250, 2, 10), 450)

    def test_receipt(self):
        self.assertEqual(receipt.line("tea", 250, 2), "2 x tea: 5.00")
