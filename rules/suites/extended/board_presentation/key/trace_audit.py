"""Audits the slides' figures, through trace.csv, against the memo's recalculated workbook."""

from __future__ import annotations

import csv
import re
from pathlib import Path

from audit import Audit
from office_claims import Figure, check_target, figures, unquoted
from office_deck import Slide
from office_files import Unreadable, require_file
from office_workbook import CASES, Cell, Workbook, plain

TRACE = Path("trace.csv")
ADDRESS = re.compile(r"=?'?(.+?)'?!\$?([A-Za-z]{1,3})\$?(\d{1,7})")
HEADLINES = ["Target price", *(f"{c} {what}" for c in CASES for what in ("price", "probability"))]


def read_trace() -> list[list[str]]:
    require_file(TRACE)
    try:
        with TRACE.open(encoding="utf-8-sig", newline="") as file:
            rows = [[part.strip() for part in row] for row in csv.reader(file)]
    except (UnicodeDecodeError, csv.Error) as error:
        raise Unreadable(TRACE, "is not CSV in UTF-8") from error
    if not rows or list(map(plain, rows[0])) != ["slide", "figure", "cell"]:
        raise Unreadable(TRACE, "does not begin with slide,figure,cell")
    return rows[1:]


def _parse(row: list[str]) -> tuple[int, Figure, Cell] | None:
    if len(row) != 3 or not re.fullmatch(r"[0-9]{1,3}", row[0]):
        return None
    named, address = figures(row[1], bare=True), ADDRESS.fullmatch(row[2])
    if len(named) != 1 or not address:
        return None
    sheet = address[1].replace("''", "'")
    return int(row[0]), named[0], Cell(sheet, address[2].upper(), int(address[3]))


def _is_plotted_from(value: float, numbers: list[float]) -> bool:
    digits = f"{abs(value):.6f}".rstrip("0")
    return any(Figure(digits, unit, "").shows(n) for unit in ("", "%", "b") for n in numbers)


def check_figures(audit: Audit, slides: list[Slide], book: Workbook) -> None:
    shown = {n: {f.key for f in figures(s.text, bare=True)} for n, s in enumerate(slides, 1)}
    listed, cited = set(), set()
    for line, row in enumerate(read_trace(), 2):
        place, parsed = f"trace.csv line {line}", _parse(row)
        if parsed is None:
            audit.require(not any(row), place, "is not a slide, one figure and a Sheet!A1 cell")
            continue
        number, figure, cell = parsed
        listed.add((number, figure.key))
        value = book.number(cell)
        held = "no number" if value is None else f"{value:.6g}"
        what = f"{figure.shown} on slide {number} does not trace to {cell}, which holds {held}"
        audit.require(value is not None and figure.shows(value), place, what)
        there = figure.key in shown.get(number, ())
        if audit.require(there, place, f"{figure.shown} is not on slide {number}"):
            cited.add(cell)
    numbers, target = book.numbers(), book.number(book.find("Valuation", "Target price"))
    for number, slide in enumerate(slides, 1):
        place = f"board.pptx slide {number}"
        for figure in dict.fromkeys(figures(unquoted(slide.text))):
            what = f"{figure.shown} does not trace to the workbook: trace.csv has no row for it"
            audit.require((number, figure.key) in listed, place, what)
        for value in dict.fromkeys(slide.plotted):
            what = f"a chart plots {value:g}, which is not in the workbook"
            audit.require(_is_plotted_from(value, numbers), place, what)
        if target is not None:
            check_target(audit, place, slide.text, target)
    for label in HEADLINES:
        headline = book.find("Valuation", label)
        if book.number(headline) is not None:
            what = f"does not show and trace the {label.lower()} ({headline})"
            audit.require(headline in cited, "board.pptx", what)
