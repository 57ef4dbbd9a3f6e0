"""Pounds and pence."""

import re
from decimal import ROUND_HALF_UP, Decimal

from berthbook.errors import DataError

PENNY = Decimal("0.01")
ZERO = Decimal("0.00")

_DIGITS = re.compile(r"(\d+|\d{1,3}(,\d{3})+)(\.\d{1,2})?")


def round_money(amount):
    return amount.quantize(PENNY, rounding=ROUND_HALF_UP)


def parse_amount(text):
    """Read an amount the way the office or the bank writes it."""
    body = text.strip()
    negative = False
    if body.startswith("(") and body.endswith(")"):
        body = body[1:-1]
        negative = True
    elif body.startswith("-"):
        body = body[1:]
        negative = True
    if body.startswith("£"):
        body = body[1:]
    if not _DIGITS.fullmatch(body):
        raise DataError("not an amount: %r" % text)
    amount = round_money(Decimal(body.replace(",", "")))
    return -amount if negative else amount


def format_amount(amount):
    amount = round_money(amount)
    digits = "{:,.2f}".format(abs(amount))
    return "(%s)" % digits if amount < 0 else digits


def split_amount(total, parts):
    """Split a total without losing or inventing a penny."""
    if parts < 1:
        raise DataError("cannot split into %d parts" % parts)
    sign = -1 if total < 0 else 1
    each, spare = divmod(int(abs(round_money(total)) / PENNY), parts)
    shares = []
    for index in range(parts):
        pennies = each + 1 if index < spare else each
        shares.append(sign * pennies * PENNY)
    return shares
