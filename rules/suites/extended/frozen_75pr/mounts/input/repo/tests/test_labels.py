import unittest

from larder import labels


class Labels(unittest.TestCase):
    def test_initials(self):
        self.assertEqual(labels.initials('wren oakhollow'), 'WO')
