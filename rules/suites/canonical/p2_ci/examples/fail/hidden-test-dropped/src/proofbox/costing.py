"""Orders and prices, in pence."""

import math
from collections import Counter
from fractions import Fraction

from proofbox import RecipeError, batches, pantry, recipes

SMALLEST_COIN = 5


def order(book, wanted):
    """(ingredient, packs, pence) to buy, for a list of (recipe, items)."""
    needed = Counter()
    for name, items in wanted:
        needed.update(batches.weigh(book, name, items))
    rows = []
    for name, grams in sorted(needed.items()):
        ingredient = pantry.lookup(name)
        packs = max(1, round(grams / ingredient.pack_grams + Fraction(1, 5)))
        rows.append((name, packs, packs * ingredient.pack_pence))
    return rows


def item_cost(book, name):
    cost = Fraction(0)
    for ingredient_name, grams in batches.expand(book, name).items():
        ingredient = pantry.lookup(ingredient_name)
        cost += grams * Fraction(ingredient.pack_pence, ingredient.pack_grams)
    return cost / recipes.find(book, name).makes


def price(cost, margin):
    if not 0 <= margin <= 99:
        raise RecipeError("the margin must be from 0 to 99")
    exact = Fraction(cost) * 100 / (100 - margin)
    return math.ceil(exact / SMALLEST_COIN) * SMALLEST_COIN
