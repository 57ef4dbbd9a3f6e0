"""Amounts, and their weight."""

import math
from fractions import Fraction

from proofbox import RecipeError

GRAMS = {"g": 1, "kg": 1000}
MILLILITRES = {"ml": 1, "l": 1000, "tsp": 5, "tbsp": 15, "cup": 240}


def parse_amount(text):
    try:
        parts = [Fraction(part) for part in text.split()]
    except (ValueError, ZeroDivisionError):
        raise RecipeError(f"{text!r} is not an amount") from None
    if len(parts) not in (1, 2) or min(parts) <= 0:
        raise RecipeError(f"{text!r} is not an amount")
    return sum(parts)


def to_grams(amount, unit, ingredient):
    if unit in GRAMS:
        return amount * GRAMS[unit]
    if unit in MILLILITRES and ingredient.grams_per_ml is not None:
        return amount * MILLILITRES[unit] * ingredient.grams_per_ml
    if unit == "each" and ingredient.grams_each is not None:
        return amount * ingredient.grams_each
    raise RecipeError(f"{ingredient.name} cannot be measured in {unit!r}")


def nearest_gram(grams):
    return math.floor(grams + Fraction(1, 2))
