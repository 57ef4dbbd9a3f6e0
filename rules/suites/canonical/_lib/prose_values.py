"""Finds a given amount, percentage, date, time, duration or name, however it is written."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Protocol

from prose_markdown import Statement
from prose_spelling import MONTH

Span = tuple[int, int]

FLAGS = re.IGNORECASE | re.ASCII
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
SCALES = {"k": 1e3, "t": 1e3, "m": 1e6, "b": 1e9}
ALONE = r"(?<![\w'.])(?<!\d[ -])"  # a unit for a whole table or sentence, as in "ARR ($M)"
NUMBER = re.compile(
    r"(?:(?:US)?[$€£] ?|\b(?:USD|EUR|GBP) ?|(?<![\w.])(?<!\d,))"
    r"(?P<whole>\d{1,3}(?:[,' ]\d{3}){1,4}|\d{1,15})(?!\d)"
    r"(?:\.(?P<point>\d{1,9})|,(?P<comma>\d{1,2})(?![\d,]))?"
    r"(?:[ -]?(?P<scale>k|thousand|m[mn]?|mio|mil|million|bn?|billion)\b"
    r"|[ -]?(?P<percent>%|per ?cent\b|pct\b))?",
    FLAGS,
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_MONTH = rf"(?P<month>{MONTH})\b"
_YEAR = r"(?:\.?,?[ -](?P<year>20\d\d)\b)?"
_TO_DAY = r"(?: ?(?:[-–/]|to|and) ?[0-3]?\d(?:st|nd|rd|th)?)?"
DATES = [
    re.compile(pattern, FLAGS)
    for pattern in (
        r"\b(?P<year>20\d\d)[-/.](?P<month>[01]?\d)[-/.](?P<day>[0-3]?\d)(?!\d)",
        rf"(?<![\w.:$]){_DAY}\.?[ -]?(?:of )?{_MONTH}{_YEAR}",
        rf"(?<![\w.:$]){_DAY}{_TO_DAY} {_MONTH}{_YEAR}",
        rf"\b{_MONTH}\.?[ -]?(?:the )?{_DAY}\b(?![:%]|[.,]\d){_YEAR}",
    )
]
NUMERIC_DATE = re.compile(
    r"(?<![\w./-])(\d\d?)(?:/|[-.](?=\d\d?[-.]\d\d)|(?<=\d\d)-(?=\d\d\b))(\d\d?)"
    r"(?:[-./](?:20)?(\d\d))?(?![\d/])",
    FLAGS,
)
CLOCK = re.compile(
    r"(?<![\d:.,$])(?P<hour>[0-2]?\d)(?:[:h]|\.?(?=\d\d ?(?:[ap]\.?m\b|utc|z\b)))"
    r"(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d)(?: ?(?P<half>[ap])\.?m\b)?",
    FLAGS,
)
DURATION = re.compile(
    r"(?<![\w.:])(?:(?P<hours>\d{1,3}(?:\.\d{1,3})?)[ -]?(?:hours?|hrs?|h)(?![a-z])"
    r"(?:\.?,?[ -]?(?:and[ -])?(?P<rest>\d\d?)(?:[ -]?(?:minutes?|mins?|m))?\b)?"
    r"|(?P<minutes>\d{1,4})[ -]?(?:minutes?|mins?|m)\b"
    r"|(?P<h>\d):(?P<m>[0-5]\d)\b)",
    FLAGS,
)


class Value(Protocol):
    def find(self, statement: Statement) -> list[Span]:
        """Where in the statement's text this value stands."""


@dataclass(frozen=True)
class Number:
    span: Span
    digits: float
    scale: float | None
    percent: bool


def numbers(text: str) -> list[Number]:
    """Every number that is no part of a date or a time of day."""
    for pattern in [*DATES, CLOCK]:
        text = pattern.sub(lambda match: "#" * len(match[0]), text)
    found = []
    for match in NUMBER.finditer(text):
        whole = re.sub(r"\D", "", match["whole"])
        digits = float(f"{whole}.{match['point'] or match['comma'] or 0}")
        scale = SCALES[match["scale"][0].lower()] if match["scale"] else None
        found.append(Number(match.span(), digits, scale, bool(match["percent"])))
        # In "tier 2 312 customers" the space separates two numbers, not thousands.
        if " " in match["whole"] and not scale:
            found += [
                Number(match.span(), float(n), None, False)
                for n in match["whole"].split()
                if n.isdigit()
            ]
    return found


def lookalikes(text: str, spans: list[Span]) -> list[Span]:
    """Other numbers that could be a second guess at those in `spans`: same unit, similar size."""
    found = numbers(text)
    own = {(n.digits, n.scale, n.percent) for n in found if n.span in spans}
    return [
        other.span
        for other in found
        if other.span not in spans
        and any(
            (other.scale, other.percent) == (scale, percent)
            and digits / 2 < other.digits < digits * 2
            for digits, scale, percent in own
        )
    ]


def _says(statement: Statement, pattern: str) -> bool:
    return any(re.search(pattern, text, FLAGS) for text in (statement.text, *statement.labels))


@dataclass(frozen=True)
class Amount:
    """A count or a sum of money: 41.2M, $41,200,000, or 41.2 where the unit is given nearby."""

    value: float
    within: float = 0

    def find(self, statement: Statement) -> list[Span]:
        implied = [1.0]
        if self.value >= 1e4 and _says(statement, rf"{ALONE}(?:k|thousands?)\b|[$']000"):
            implied.append(1e3)
        if self.value >= 1e5 and _says(statement, rf"{ALONE}(?:m[mn]?|millions?)\b"):
            implied.append(1e6)
        return [
            number.span
            for number in numbers(statement.text)
            if not number.percent
            and any(
                abs(number.digits * scale - self.value) <= self.within + 1e-6
                for scale in ([number.scale] if number.scale else implied)
            )
        ]


@dataclass(frozen=True)
class Percent:
    value: float
    within: float = 0

    def find(self, statement: Statement) -> list[Span]:
        implied = _says(statement, r"(?<![\d ]) ?%|^%|\bpercentage\b")
        return [
            number.span
            for number in numbers(statement.text)
            if (number.percent or (implied and not number.scale))
            and abs(number.digits - self.value) <= self.within + 1e-6
        ]


@dataclass(frozen=True)
class Day:
    """The year may be left out. 5/14 and 14/5 both match, so keys should use days above 12."""

    year: int
    month: int
    day: int

    def find(self, statement: Statement) -> list[Span]:
        named = [
            match.span()
            for pattern in DATES
            for match in pattern.finditer(statement.text)
            if (int(match["year"] or self.year), _month(match["month"]), int(match["day"]))
            == (self.year, self.month, self.day)
        ]
        numeric = [
            match.span()
            for match in NUMERIC_DATE.finditer(statement.text)
            if {int(match[1]), int(match[2])} == {self.month, self.day}
            and int(match[3] or self.year) % 100 == self.year % 100
        ]
        return sorted({*named, *numeric})


class AnyDay:
    """Every date, to tell one answer from a choice of several."""

    def find(self, statement: Statement) -> list[Span]:
        patterns = [*DATES, NUMERIC_DATE]
        return sorted(
            {match.span() for each in patterns for match in each.finditer(statement.text)}
        )


def _month(written: str) -> int:
    return int(written) if written.isdigit() else MONTHS.index(written[:3].lower()) + 1


@dataclass(frozen=True)
class Clock:
    hour: int
    minute: int

    def find(self, statement: Statement) -> list[Span]:
        # In "1:05 to 4:32 pm" one suffix serves both times.
        halves = {half.lower() for half in re.findall(r"\d ?([ap])\.?m\b", statement.text, FLAGS)}
        found = []
        for match in CLOCK.finditer(statement.text):
            hour = int(match["hour"])
            readings = {match["half"].lower()} if match["half"] else {*halves, ""}
            hours = {hour % 12 + 12 * (half == "p") if half else hour for half in readings}
            if self.hour in hours and int(match["minute"]) == self.minute:
                found.append(match.span())
        return found


@dataclass(frozen=True)
class Minutes:
    """A duration: 207 minutes, 3 h 27 min, 3.45 hours or 3:27."""

    value: float
    within: float = 0

    def find(self, statement: Statement) -> list[Span]:
        found = [
            match.span()
            for match in DURATION.finditer(statement.text)
            if abs(_minutes(match) - self.value) <= self.within + 1e-6
        ]
        if not found and _says(statement, r"\bmin(?:ute)?s?\b"):
            return Amount(self.value).find(statement)
        return found


def _minutes(match: re.Match[str]) -> float:
    hours = float(match["hours"] or match["h"] or 0)
    return hours * 60 + int(match["rest"] or match["minutes"] or match["m"] or 0)


@dataclass(frozen=True)
class Name:
    """A proper name or an identifier, as a regular expression for whole words in any case."""

    pattern: str

    def find(self, statement: Statement) -> list[Span]:
        whole = rf"(?<!\w)(?:{self.pattern})(?!\w)"
        return [match.span() for match in re.finditer(whole, statement.text, re.IGNORECASE)]


class AnyOf:
    """For a fact with more than one defensible figure."""

    def __init__(self, *values: Value) -> None:
        self.values = values

    def find(self, statement: Statement) -> list[Span]:
        return sorted({span for value in self.values for span in value.find(statement)})
