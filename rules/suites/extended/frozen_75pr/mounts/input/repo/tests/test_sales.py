import unittest

from larder import sales


class Sales(unittest.TestCase):
    def test_best_day(self):
        self.assertEqual(sales.best_day([3, 9, 4]), 1)
