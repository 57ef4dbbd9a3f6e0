"""Sorts a report's statements by the workstream that they speak of."""

from __future__ import annotations

import re
from itertools import groupby

from prose_markdown import Statement

NAMES = {
    "Website": r"web ?site",
    "Gates": r"gates",
    "Payments": r"payments?",
    "Migration": r"migration",
    "Training": r"training",
    "Helpdesk": r"help[ -]?desk",
}
NAME = re.compile("|".join(rf"\b(?P<{n}>{pattern})\b" for n, pattern in NAMES.items()), re.I)
PREAMBLE = re.compile(r"(?:[\W\d]|the\b|workstream|data\b|green|amber|red\b)*", re.I)


def first_named(text: str) -> str | None:
    found = NAME.search(text)
    return found.lastgroup if found else None


def opens_with_name(text: str) -> bool:
    found = NAME.search(text)
    return found is not None and PREAMBLE.fullmatch(text[: found.start()]) is not None


def by_workstream(statements: list[Statement]) -> dict[str, list[Statement]]:
    """A passage that names several is about the first, so a list of them all earns little."""
    entries: dict[str, list[Statement]] = {name: [] for name in NAMES}
    title = None
    for _, group in groupby(statements, key=lambda statement: statement.block):
        block = list(group)
        text = " ".join(statement.text for statement in block)
        subjects = {first_named(text)}
        if not opens_with_name(text):
            subjects |= {first_named(label) for label in block[0].labels if opens_with_name(label)}
            subjects.add(title)
        # A name on a line by itself heads what follows, even without a heading's marks.
        title = first_named(text) if NAME.fullmatch(text.rstrip(":")) else None
        latest = None
        for statement in block:
            if not statement.column:
                latest = first_named(statement.text) or latest
            in_column = first_named(statement.column)
            for name in {in_column} if in_column else {*subjects, latest}:
                if name:
                    entries[name].append(statement)
    return entries


def own_rows(name: str, entry: list[Statement]) -> list[Statement]:
    """The cells of the table rows that have the workstream's name as a cell by itself."""
    rows = {
        cell.block for cell in entry if cell.column and re.fullmatch(NAMES[name], cell.text, re.I)
    }
    return [cell for cell in entry if cell.block in rows]
