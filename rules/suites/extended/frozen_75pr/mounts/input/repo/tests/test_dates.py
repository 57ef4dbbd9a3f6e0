import unittest

from larder import dates


class Dates(unittest.TestCase):
    def test_is_leap(self):
        self.assertEqual(dates.is_leap(2000), True)
