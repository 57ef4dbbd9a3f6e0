import unittest

from larder import scales


class Scales(unittest.TestCase):
    def test_kilos_and_grams(self):
        self.assertEqual(scales.kilos_and_grams(2250), (2, 250))
