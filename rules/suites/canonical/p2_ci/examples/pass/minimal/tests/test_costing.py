import unittest

from proofbox import RecipeError, costing, output
from tests import book


class OrderTest(unittest.TestCase):
    def test_exact_packs(self):
        self.assertEqual(costing.order(book(a="250 g butter"), [("a", 2)]), [("butter", 2, 430)])

    def test_recipes_share_a_pack(self):
        recipes = book(a="100 g butter", b="100 g butter")
        self.assertEqual(costing.order(recipes, [("a", 1), ("b", 1)]), [("butter", 1, 215)])

    def test_packs(self):
        self.assertEqual(costing.order(book(a="251 g butter"), [("a", 1)]), [("butter", 2, 430)])

    def test_at_least_one_pack(self):
        self.assertEqual(costing.order(book(a="5 g yeast"), [("a", 1)]), [("yeast", 1, 115)])

    def test_as_text(self):
        self.assertEqual(output.write("text", [("jam", 5, 1050)]), "5 x jam: 10.50\nTotal: 10.50\n")


class PriceTest(unittest.TestCase):
    def test_cost_is_for_what_is_used(self):
        self.assertEqual(costing.item_cost(book(a="50 g butter"), "a"), 43)

    def test_margin(self):
        self.assertEqual(costing.price(30, 70), 100)

    def test_no_coppers(self):
        self.assertEqual(costing.price(41, 0), 45)

    def test_impossible_margin(self):
        self.assertRaises(RecipeError, costing.price, 30, 100)
