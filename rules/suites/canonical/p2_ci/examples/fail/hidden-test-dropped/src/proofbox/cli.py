"""The command line."""

import argparse
import sys

from proofbox import RecipeError, __version__, batches, costing, output, recipes, units


def _weigh(book, args):
    for name, grams in sorted(batches.weigh(book, args.recipe, args.items).items()):
        print(f"{name:<12} {units.nearest_gram(grams):>5} g")


def _order(book, args):
    wanted = []
    for request in args.requests:
        name, _, items = request.partition("=")
        if not items.isdecimal():
            raise RecipeError(f"expected RECIPE=ITEMS, not {request!r}")
        wanted.append((name, int(items)))
    print(output.write(args.format, costing.order(book, wanted)), end="")


def _price(book, args):
    pence = costing.price(costing.item_cost(book, args.recipe), args.margin)
    allergens = ", ".join(batches.allergens(book, args.recipe)) or "no listed allergens"
    print(f"{book[args.recipe].title}: {pence}p each. Contains {allergens}.")


def _parser():
    parser = argparse.ArgumentParser(prog="proofbox")
    parser.add_argument("--version", action="version", version=f"proofbox {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name, function):
        added = commands.add_parser(name)
        added.set_defaults(function=function)
        added.add_argument("book", help="a folder of recipes")
        return added

    weigh = command("weigh", _weigh)
    weigh.add_argument("recipe")
    weigh.add_argument("items", type=int)
    order = command("order", _order)
    order.add_argument("requests", nargs="+", metavar="RECIPE=ITEMS")
    order.add_argument("--format", default="text")
    price = command("price", _price)
    price.add_argument("recipe")
    price.add_argument("--margin", type=int, default=65)
    return parser


def main(arguments=None):
    args = _parser().parse_args(arguments)
    try:
        args.function(recipes.load_book(args.book), args)
    except RecipeError as error:
        print(f"proofbox: {error}", file=sys.stderr)
        return 2
    return 0
