"""The strict audit of board.pptx, board.pdf and trace.csv."""

from __future__ import annotations

import tempfile
from pathlib import Path

from audit import Audit
from layout_audit import check_drawing
from office_claims import check_quotations, read_filings, tokens
from office_deck import Slide, read_slides
from office_files import Unreadable
from office_pdf import page_layouts
from office_soffice import Office
from office_workbook import Workbook
from trace_audit import check_figures

DECK, PDF, MEMO = Path("board.pptx"), Path("board.pdf"), Path("/input/memo")
MOST_SLIDES, SLIDE_WORDS, DIFFERENT_WORDS = 25, 3, 150


def check_substance(audit: Audit, slides: list[Slide]) -> None:
    first: dict[tuple[str, ...], int] = {}
    empty = 0
    for number, slide in enumerate(slides, 1):
        place = f"board.pptx slide {number}"
        words = tuple(tokens(slide.text))
        twin = first.setdefault(words, number)
        filled = audit.require(len(words) >= SLIDE_WORDS, place, f"has under {SLIDE_WORDS} words")
        empty += not (filled and audit.require(twin == number, place, f"repeats slide {twin}"))
    different = len({word for words in first for word in words})
    what = f"uses {different} different words, not at least {DIFFERENT_WORDS}"
    audit.require(different >= DIFFERENT_WORDS, "board.pptx", what)
    audit.scaffold = empty > len(slides) / 2 or different < DIFFERENT_WORDS / 2


def grade(audit: Audit, scratch: Path) -> None:
    slides = read_slides(DECK)
    if not audit.require(len(slides) <= MOST_SLIDES, "board.pptx", "has too many slides to audit"):
        return
    check_substance(audit, slides)
    pages = page_layouts(PDF)
    office = Office(scratch)
    drawn, recalculated = office.render(DECK), office.recalculate(MEMO / "model.xlsx")
    office.run()
    check_drawing(audit, slides, page_layouts(drawn), pages)
    filings = read_filings(MEMO / "filings")
    for number, slide in enumerate(slides, 1):
        check_quotations(audit, f"board.pptx slide {number}", slide.text, filings)
    check_figures(audit, slides, Workbook(recalculated))


if __name__ == "__main__":
    result = Audit()
    with tempfile.TemporaryDirectory() as folder:
        try:
            grade(result, Path(folder))
        except Unreadable as error:
            result.require(False, error.place, str(error))
    result.report()
