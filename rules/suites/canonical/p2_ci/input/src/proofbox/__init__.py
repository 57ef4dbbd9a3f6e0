"""Recipes, orders and prices for a small bakery."""

__version__ = "2.4.0"


class RecipeError(Exception):
    """A recipe or a request cannot be used."""
