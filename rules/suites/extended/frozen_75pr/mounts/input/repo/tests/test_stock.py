import unittest

from larder import stock


class Stock(unittest.TestCase):
    def test_out_of_stock(self):
        self.assertEqual(stock.out_of_stock({'tea': 0, 'jam': 2}), ['tea'])
