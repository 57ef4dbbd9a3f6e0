import unittest

from larder import members


class Members(unittest.TestCase):
    def test_unique_names(self):
        self.assertEqual(members.unique_names(['al', 'al', 'bo']), ['al', 'bo'])
