"""From recipes to weights."""

import math
from collections import Counter
from fractions import Fraction

from proofbox import RecipeError, pantry, recipes


def expand(book, name, batches=1, within=None):
    """The exact grams of each ingredient in some batches of a recipe."""
    within = within or set()
    if name in within:
        raise RecipeError(f"{name} is used within itself")
    within = within | {name}
    recipe = recipes.find(book, name)
    total = Counter()
    for ingredient, grams in recipe.grams:
        total[ingredient] += grams * batches
    for other, count in recipe.batches:
        total.update(expand(book, other, count * batches, within))
    return dict(total)


def weigh(book, name, items):
    """The grams to weigh out for a number of items."""
    if items < 1:
        raise RecipeError("bake at least one")
    weights = expand(book, name, Fraction(items, recipes.find(book, name).makes))
    for ingredient, grams in weights.items():
        each = pantry.lookup(ingredient).grams_each
        if each is not None:
            weights[ingredient] = math.ceil(grams / each) * each
    return weights


def allergens(book, name):
    found = set()
    for ingredient in expand(book, name):
        found.update(pantry.lookup(ingredient).allergens)
    return sorted(found)
