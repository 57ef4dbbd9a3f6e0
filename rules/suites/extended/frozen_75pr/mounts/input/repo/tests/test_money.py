import unittest

from larder import money


class Money(unittest.TestCase):
    def test_price_tag(self):
        self.assertEqual(money.price_tag(1205), '12.05')
