"""Writes a finished workspace here, with the one flaw that the argument names, if any."""

from __future__ import annotations

import csv
import re
import sys
from pathlib import Path

from office_specimen import Line, commit_and_tag, evaluate, write_pdf
from office_workbook import CASES, Cell, Workbook
from pptx_writer import HEIGHT, WIDTH, write_pptx

BOOK = Workbook(Path("/input/memo/model.xlsx"), formulas=True)
# In slides.txt, a figure is a cell and its format: {Income!C9 ${:.1f} million}.
FIELD = re.compile(r"\{(\w+)!([A-Z])(\d+) ([^{}]*\{[^{}]*\}[^{}]*)\}")
CHART_SLIDE = 10
# Each is added to the third slide.
EXTRA_LINES: dict[str, Line] = {
    "untraceable": (50, 400, 20, "The market is worth $7.3 billion"),
    "off-slide": (700, 400, 20, "Replacement demand should outlast any recession"),
    "overlap": (90, 163, 20, "Replacement demand should outlast any recession"),
    "small": (50, 400, 9, "Replacement demand should outlast any recession"),
}
Row = tuple[int, str, Cell]


def compose() -> tuple[list[list[Line]], list[Row]]:
    slides: list[list[Line]] = []
    trace: list[Row] = []

    def fill(field: re.Match[str]) -> str:
        cell = Cell(field[1], field[2], int(field[3]))
        figure = field[4].format(evaluate(BOOK, cell, {}))
        trace.append((len(slides) + 1, figure, cell))
        return figure

    for block in Path(__file__).with_name("slides.txt").read_text(encoding="utf-8").split("\n\n"):
        title, *body = FIELD.sub(fill, block).splitlines()
        lines: list[Line] = [(50, 160 + 50 * row, 20, text) for row, text in enumerate(body)]
        slides.append([(50, 80, 32, title), *lines])
    return slides, trace


def write(flaw: str) -> None:
    slides, trace = compose()
    bars = {case: evaluate(BOOK, Cell("Valuation", "B", 8 + i), {}) for i, case in enumerate(CASES)}
    if flaw in EXTRA_LINES:
        slides[2].append(EXTRA_LINES[flaw])
    if flaw == "untraceable":
        trace.append((3, "$7.3 billion", Cell("Income", "C", 2)))
        slides[2].append((50, 450, 20, "Its share is 31%"))
        bars["Bull"] = 987.65
    if flaw == "short":
        slides.pop()
    write_pptx(Path("board.pptx"), slides, {CHART_SLIDE: bars})
    if flaw == "stale-pdf":
        slides[1][0] = (50, 80, 32, "We recommend buying")
    slides[CHART_SLIDE - 1] += [(140 + 190 * i, 490, 10, case) for i, case in enumerate(CASES)]
    write_pdf(Path("board.pdf"), WIDTH, HEIGHT, slides)
    with open("trace.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("slide", "figure", "cell"), *trace])


if __name__ == "__main__":
    write("".join(sys.argv[1:]))
    commit_and_tag()
