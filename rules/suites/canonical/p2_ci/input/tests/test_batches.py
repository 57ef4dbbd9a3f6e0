import unittest

from proofbox import RecipeError, batches
from tests import book


class BatchesTest(unittest.TestCase):
    def test_scaling(self):
        self.assertEqual(batches.weigh(book(bun="60 g oats"), "bun", 3), {"oats": 180})

    def test_part_of_another_recipe(self):
        recipes = book(tart="1/2 batch base\n10 g butter", base="100 g butter")
        self.assertEqual(batches.expand(recipes, "tart"), {"butter": 60})

    def test_scaling_reaches_other_recipes(self):
        recipes = book(pie="2 batch crust", crust="100 g butter")
        self.assertEqual(batches.weigh(recipes, "pie", 3), {"butter": 600})

    def test_a_recipe_within_itself(self):
        recipes = book(hen="1 batch chick", chick="1 batch hen")
        self.assertRaisesRegex(RecipeError, "itself", batches.expand, recipes, "hen")

    def test_one_recipe_used_twice(self):
        recipes = book(cake="1 batch top\n1 batch syrup", top="1 batch syrup", syrup="5 g sugar")
        self.assertEqual(batches.expand(recipes, "cake"), {"sugar": 10})

    def test_whole_eggs(self):
        self.assertEqual(batches.weigh(book(bun="1/4 each egg"), "bun", 5), {"egg": 100})

    def test_allergens(self):
        recipes = book(bar="1 batch glaze\n5 g oats\n5 g butter", glaze="9 g dark chocolate")
        self.assertEqual(batches.allergens(recipes, "bar"), ["gluten", "milk", "soya"])
