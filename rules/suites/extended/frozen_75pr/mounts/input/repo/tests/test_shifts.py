import unittest

from larder import shifts


class Shifts(unittest.TestCase):
    def test_clashes(self):
        self.assertEqual(shifts.clashes((9, 12), (11, 14)), True)
