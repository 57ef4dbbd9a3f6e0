from dataclasses import dataclass
from typing import Callable, Sequence


def unchanged(row):
    return row


def shortened(text, width):
    return text if len(text) <= width else text[: width - 3] + "..."


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence] = ()
    totals: Sequence[Sequence] = ()
    notes: Sequence[str] = ()
    placeholder: str = "Nothing to show."
    abbreviate: Callable = unchanged
    export_totals: bool = False
