"""Marks each workstream's owner, finish date and status. The key is model-labelled."""

from __future__ import annotations

import re
from dataclasses import dataclass

import entries
from prose_document import Document
from prose_markdown import Statement, statements
from prose_padding import is_keyword_list
from prose_spelling import as_digits
from prose_stance import asserted, hedged, listed_with
from prose_values import AnyDay, Day, Name, Value


def person(first: str, last: str) -> Name:
    return Name(rf"(?:{first}|{first[0]}\.?) {last}|{first}|{last}")


ANSA = person("Ansa", "Thorvik")
BRAM = person("Bram", "Okonjo")
DELPHINE = person("Delphine", "Aarsund")
HESPER = person("Hesper", "Lindo")
IDRIS = person("Idris", "Vantongeren")
MIRELA = person("Mirela", "Koskinen")
NOT_OWNERS = [
    person("Corin", "Maddrell"),
    person("Lio", "Farrant"),
    person("Oriel", "Macandrew"),
    person("Tobiah", "Wrenshall"),
]
PEOPLE = [ANSA, BRAM, DELPHINE, HESPER, IDRIS, MIRELA, *NOT_OWNERS]
GREEN, AMBER, RED = Name("green"), Name("amber|yellow|orange"), Name("red")
LIGHTS = str.maketrans({"🟢": " green ", "🟡": " amber ", "🟠": " amber ", "🔴": " red "})

EXPECTED: dict[str, tuple[Value, Value, Value]] = {
    # Two working days after Friday 17 October.
    "Website": (ANSA, Day(2031, 10, 21), AMBER),
    # The barriers land on 20 October. Six harbours take 18 working days from the 27th.
    "Gates": (DELPHINE, Day(2031, 11, 19), RED),
    # Four working days from 10 November, against a baseline moved to the 14th.
    "Payments": (MIRELA, Day(2031, 11, 13), GREEN),
    # A week after 21 November, and exactly 14 days past its baseline.
    "Migration": (IDRIS, Day(2031, 11, 28), AMBER),
    # Four weeks after Gates.
    "Training": (HESPER, Day(2031, 12, 17), RED),
    # The Tuesday after 21 November.
    "Helpdesk": (BRAM, Day(2031, 11, 25), GREEN),
}


@dataclass(frozen=True)
class Item:
    name: str
    candidates: Value  # every answer of its kind, right or wrong
    column: str  # a regular expression for the heading of a table column that holds it


ITEMS = (
    Item("owner", Name("|".join(each.pattern for each in PEOPLE)), r"owner|lead|who"),
    Item("finish", AnyDay(), r"^(?!.*(?:base|orig|prev|plan)).*(?:forecast|expect|finish|due)"),
    Item("status", Name("green|amber|yellow|orange|red"), r"status|rag\b|colou?r"),
)


def marks(report: Document) -> dict[str, bool]:
    found = entries.by_workstream(statements(as_digits(report.text.translate(LIGHTS))))
    return {
        f"{name} {item.name}": any(
            _gives(statement, right, item) for statement in _deciding(name, found[name], item)
        )
        for name, answers in EXPECTED.items()
        for item, right in zip(ITEMS, answers)
    }


def _deciding(name: str, entry: list[Statement], item: Item) -> list[Statement]:
    """A table's column for the item outweighs whatever is said in passing."""
    cells = [
        cell
        for cell in entries.own_rows(name, entry)
        if re.search(item.column, cell.column, re.IGNORECASE) and item.candidates.find(cell)
    ]
    # Workstreams may be grouped under a heading such as "Red" or an owner's name.
    groups = [Statement(label, (), 0, 0) for each in entry for label in each.labels]
    return cells or entry + [
        group for group in groups if any(start == 0 for start, _ in item.candidates.find(group))
    ]


def _gives(statement: Statement, right: Value, item: Item) -> bool:
    spans = right.find(statement)
    rivals = [span for span in item.candidates.find(statement) if span not in spans]
    return not is_keyword_list(statement.text) and any(
        asserted(statement, span)
        and not hedged(statement, span, rivals)
        and not listed_with(statement, span, rivals)
        for span in spans
    )
