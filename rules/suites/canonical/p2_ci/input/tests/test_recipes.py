import unittest

from proofbox import RecipeError, recipes
from tests import book


class RecipesTest(unittest.TestCase):
    def test_comments_and_blank_lines(self):
        recipe = book(bun="# soft\n\n1 kg plain flour  # sifted")["bun"]
        self.assertEqual(recipe.grams, [("plain flour", 1000)])

    def test_units_in_capitals(self):
        self.assertEqual(book(bun="2 TSP salt")["bun"].grams, [("salt", 12)])

    def test_unknown_ingredient(self):
        with self.assertRaisesRegex(RecipeError, "bun, line 4"):
            book(bun="1 g salt\n5 g sawdust")

    def test_title_is_needed(self):
        self.assertRaises(RecipeError, recipes.parse, "bun", "makes: 2\n1 g salt")

    def test_the_bakery_book_loads(self):
        self.assertEqual(recipes.load_book("recipes")["scone"].makes, 16)
