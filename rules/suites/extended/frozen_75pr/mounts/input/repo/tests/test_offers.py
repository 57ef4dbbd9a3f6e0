import unittest

from larder import offers


class Offers(unittest.TestCase):
    def test_best_price(self):
        self.assertEqual(offers.best_price(80, None), 80)
