import unittest

from larder import pages


class Pages(unittest.TestCase):
    def test_last_entries(self):
        self.assertEqual(pages.last_entries([1, 2, 3], 2), [2, 3])
