"""Reads single answers, whichever of the usual ways they are written in."""

from __future__ import annotations

import math
import re
from datetime import datetime

_NUMBER = re.compile(
    r"(?P<sign>[-(]?)(?P<digits>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)\)?"
    r"(?P<scale>thousand|million|billion|bn|k|m|b)?\)?"
)
_UNITS = re.compile(r"us\$|usd|euros?|eur|percent|[$€%+\s]")
_SCALES = {"k": 1e3, "t": 1e3, "m": 1e6, "b": 1e9}
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")


def label(value: object) -> str:
    """A name without its case, spacing and punctuation. Empty for anything but a string."""
    return re.sub(r"[\W_]+", "", value.casefold()) if isinstance(value, str) else ""


def is_nothing(value: object) -> bool:
    """Whether the answer is null, or a word that stands for it."""
    if isinstance(value, str):
        return label(value) in ("", "null", "none", "na", "notdisclosed", "undisclosed")
    return value is None


def truth(value: object) -> bool | None:
    if isinstance(value, bool):
        return value
    return {"true": True, "yes": True, "false": False, "no": False}.get(label(value))


def number(value: object, unit: float = 1) -> float | None:
    """One number, counted in `unit`s: with a unit of 1e6, "$1.2 billion" and 1200 are equal."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if not isinstance(value, str):
        return None
    match = _NUMBER.fullmatch(_UNITS.sub("", value.casefold().replace("\N{MINUS SIGN}", "-")))
    if not match:
        return None
    amount = float(match["digits"].replace(",", ""))
    if match["scale"]:
        amount *= _SCALES[match["scale"][0]] / unit
    return -amount if match["sign"] else amount


def is_near(found: float | None, expected: float, tolerance: float) -> bool:
    # The slack keeps an answer exactly at the tolerance from failing on binary rounding.
    return found is not None and abs(found - expected) <= tolerance + 1e-9


def iso_date(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    text = " ".join(re.sub(r"[,.]", " ", value).split())
    for date_format in _DATE_FORMATS:
        try:
            return datetime.strptime(text, date_format).date().isoformat()
        except ValueError:
            continue
    return None
