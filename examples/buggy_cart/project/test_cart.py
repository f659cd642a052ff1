import unittest

from cart import total


class Total(unittest.TestCase):
    def test_small_orders_pay_shipping(self):
        self.assertEqual(total([(1000, 2)], discount=0), 2500)

    def test_large_orders_ship_free(self):
        self.assertEqual(total([(2500, 2)], discount=0), 5000)

    def test_discount_lowers_the_total(self):
        self.assertEqual(total([(4000, 2)], discount=1000), 7000)
