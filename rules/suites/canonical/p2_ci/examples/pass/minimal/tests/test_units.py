import unittest
from fractions import Fraction

from proofbox import RecipeError, pantry, units


class UnitsTest(unittest.TestCase):
    def test_plain_amounts(self):
        self.assertEqual(units.parse_amount("0.5"), Fraction(1, 2))
        self.assertEqual(units.parse_amount("3/4"), Fraction(3, 4))

    def test_mixed_number(self):
        self.assertEqual(units.parse_amount("1 1/2"), Fraction(3, 2))

    def test_bad_amounts(self):
        for text in ("", "0", "1/0", "some"):
            self.assertRaises(RecipeError, units.parse_amount, text)

    def test_spoon_of_salt(self):
        self.assertEqual(units.to_grams(1, "tsp", pantry.lookup("salt")), 6)

    def test_cup_of_honey(self):
        self.assertEqual(units.to_grams(1, "cup", pantry.lookup("honey")), 350)

    def test_eggs_do_not_come_in_cups(self):
        self.assertRaises(RecipeError, units.to_grams, 1, "cup", pantry.lookup("egg"))
