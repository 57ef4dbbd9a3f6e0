"""What the bakery can buy."""

import csv
import functools
import os
from dataclasses import dataclass
from fractions import Fraction
from typing import Optional

from proofbox import RecipeError


@dataclass(frozen=True)
class Ingredient:
    name: str
    grams_per_ml: Optional[Fraction]
    grams_each: Optional[Fraction]
    pack_grams: int
    pack_pence: int
    allergens: tuple


def _read_table():
    path = os.path.join(os.path.dirname(__file__), "data", "ingredients.csv")
    with open(path, encoding="utf-8") as file:
        return file.read()


@functools.lru_cache(maxsize=None)
def _ingredients():
    table = {}
    for row in csv.DictReader(_read_table().splitlines()):
        table[row["name"]] = Ingredient(
            row["name"],
            Fraction(row["grams_per_ml"]) if row["grams_per_ml"] else None,
            Fraction(row["grams_each"]) if row["grams_each"] else None,
            int(row["pack_grams"]),
            int(row["pack_pence"]),
            tuple(name for name in row["allergens"].split(";") if name),
        )
    return table


def lookup(name):
    ingredient = _ingredients().get(name)
    if ingredient == None:
        raise RecipeError(f"unknown ingredient {name!r}")
    return ingredient
