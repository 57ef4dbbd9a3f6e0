"""The behaviour that the project's own tests and README ask for, with other figures."""

import contextlib
import io
import runpy
import sys
import tempfile
import unittest
from fractions import Fraction
from pathlib import Path
from unittest import mock

from proofbox import RecipeError, batches, costing, output, pantry, recipes, units


def book(makes=1, **bodies):
    return {name: recipes.parse(name, f"title: {name}\nmakes: {makes}\n{body}") for name, body in bodies.items()}


class Amounts(unittest.TestCase):
    def test_mixed_numbers(self):
        for text, amount in [("2 3/4", "11/4"), ("10 1/2", "21/2"), ("1 1/2", "3/2"), ("3/4", "3/4"), ("0.5", "1/2")]:
            self.assertEqual(units.parse_amount(text), Fraction(amount))

    def test_bad_amounts(self):
        for text in ("", "0", "1/0", "some"):
            self.assertRaises(RecipeError, units.parse_amount, text)

    def test_a_cup_is_metric(self):
        self.assertEqual(units.to_grams(2, "cup", pantry.lookup("oats")), 180)
        self.assertEqual(units.to_grams(1, "cup", pantry.lookup("honey")), 350)

    def test_other_units(self):
        self.assertEqual(units.to_grams(2, "tbsp", pantry.lookup("salt")), 36)
        self.assertEqual(units.to_grams(2, "each", pantry.lookup("lemon")), 180)
        self.assertRaises(RecipeError, units.to_grams, 1, "cup", pantry.lookup("egg"))

    def test_half_grams_go_up(self):
        self.assertEqual([units.nearest_gram(Fraction(n, 10)) for n in (5, 14, 15, 25, 26)], [1, 1, 2, 3, 3])


class Recipes(unittest.TestCase):
    def test_units_in_any_case(self):
        self.assertEqual(batches.expand(book(a="1 Kg oats # rolled\n\n1 TBSP salt"), "a"), {"oats": 1000, "salt": 18})

    def test_no_bad_line_is_passed_over(self):
        for line in ("5 g gravel", "a pinch of salt", "1 cup egg", "1/0 g salt"):
            self.assertRaisesRegex(RecipeError, "roll, line 5", book, roll="1 g salt\n\n" + line)


class Batches(unittest.TestCase):
    def test_scaling_reaches_every_depth(self):
        found = book(4, a="2 batch b\n1 g jam", b="1/2 batch c\n10 g jam", c="100 g jam")
        self.assertEqual(batches.weigh(found, "a", 12), {"jam": 363})

    def test_a_recipe_can_be_used_again(self):
        found = book(a="1 batch b\n1 batch c\n1 batch c", b="1 batch c", c="7 g jam")
        for _ in range(2):
            self.assertEqual(batches.expand(found, "a"), {"jam": 21})

    def test_a_recipe_within_itself_is_an_error(self):
        found = book(a="1 batch b", b="1 batch c", c="1 batch b", d="1 batch d")
        for name in "abd":
            self.assertRaises(RecipeError, batches.expand, found, name)

    def test_counted_things_are_rounded_up_after_adding(self):
        found = book(a="1/10 each lemon\n1 batch b\n1 each egg", b="1/10 each lemon")
        self.assertEqual(batches.weigh(found, "a", 6), {"lemon": 180, "egg": 300})
        self.assertEqual(batches.weigh(found, "a", 5), {"lemon": 90, "egg": 250})

    def test_allergens_at_any_depth(self):
        found = book(a="1 batch b\n1 g sesame seeds\n1 g milk", b="1 batch c", c="1 g dark chocolate\n1 g jam")
        self.assertEqual(batches.allergens(found, "a"), ["milk", "sesame", "soya"])


class Costing(unittest.TestCase):
    def test_the_fewest_packs_that_are_enough(self):
        for items, packs in [(1, 1), (100, 1), (101, 2), (240, 3)]:
            self.assertEqual(costing.order(book(a="1 g yeast"), [("a", items)]), [("yeast", packs, packs * 115)])

    def test_recipes_share_packs(self):
        self.assertEqual(costing.order(book(a="70 g yeast", b="60 g yeast"), [("a", 2), ("b", 1)]), [("yeast", 2, 230)])

    def test_the_cost_of_one_item(self):
        self.assertEqual(costing.item_cost(book(5, a="1/2 each egg\n100 g sugar"), "a"), Fraction(99, 20))

    def test_the_margin_is_a_share_of_the_price(self):
        for cost, margin, price in [(30, 70, 100), (20, 50, 40), (21, 50, 45), (1, 99, 100), (41, 0, 45)]:
            self.assertEqual(costing.price(cost, margin), price)
        self.assertRaises(RecipeError, costing.price, 30, 100)

    def test_both_writers(self):
        self.assertEqual(output.write("text", [("salt", 1, 65), ("jam", 4, 840)]), "1 x salt: 0.65\n4 x jam: 8.40\nTotal: 9.05\n")
        self.assertEqual(output.write("csv", [("salt", 1, 65)]), "ingredient,packs,pence\nsalt,1,65\n")


class Archive(unittest.TestCase):
    def run_archive(self, command, *arguments):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "flapjack.txt").write_text("title: Flapjack\nmakes: 8\n2 1/2 cup oats\n125 g butter\n")
            printed = io.StringIO()
            with mock.patch.object(sys, "argv", ["proofbox", command, folder, *arguments]):
                with contextlib.redirect_stdout(printed), self.assertRaises(SystemExit) as caught:
                    runpy.run_path("proofbox.pyz", run_name="__main__")
        return caught.exception.code or 0, printed.getvalue()

    def test_it_works_away_from_the_project(self):
        self.assertEqual(self.run_archive("weigh", "flapjack", "4"), (0, "butter          63 g\noats           113 g\n"))
        self.assertEqual(self.run_archive("price", "flapjack"), (0, "Flapjack: 50p each. Contains gluten, milk.\n"))

    def test_bad_input_exits_with_2(self):
        self.assertEqual(self.run_archive("order", "crumpet=3"), (2, ""))
