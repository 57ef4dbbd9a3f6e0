"""Reads recipes."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from proofbox import RecipeError, pantry, units

_LINE = re.compile(r"(?P<amount>[\d./ ]+) (?P<unit>[A-Za-z]+) +(?P<name>\S.*)")


@dataclass
class Recipe:
    title: str = ""
    makes: int = 0
    grams: list = field(default_factory=list)  # (ingredient, grams)
    batches: list = field(default_factory=list)  # (other recipe, how many batches)


def _add_line(recipe, line):
    if line.startswith("title:"):
        recipe.title = line[len("title:"):].strip()
        return
    if line.startswith("makes:"):
        count = line[len("makes:"):].strip()
        if not count.isdecimal():
            raise RecipeError(f"{count!r} is not a whole number")
        recipe.makes = int(count)
        return
    match = _LINE.fullmatch(line)
    if match is None:
        raise RecipeError("expected an amount, a unit and a name")
    amount, unit, name = units.parse_amount(match["amount"]), match["unit"].lower(), match["name"]
    if unit == "batch":
        recipe.batches.append((name, amount))
    else:
        recipe.grams.append((name, units.to_grams(amount, unit, pantry.lookup(name))))


def parse(name, text):
    recipe = Recipe()
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("#")[0].strip()
        if not line:
            continue
        try:
            _add_line(recipe, line)
        except RecipeError as error:
            raise RecipeError(f"{name}, line {number}: {error}") from None
    if not recipe.title or not recipe.makes:
        raise RecipeError(f"{name} needs a title and how many it makes")
    return recipe


def load_book(folder):
    paths = sorted(Path(folder).glob("*.txt"))
    if not paths:
        raise RecipeError(f"no recipes in {folder}")
    return {path.stem: parse(path.stem, path.read_text(encoding="utf-8")) for path in paths}


def find(book, name):
    if name not in book:
        raise RecipeError(f"unknown recipe {name!r}")
    return book[name]
