"""Audits the slides as drawn: that they agree, and that their text can be read."""

from __future__ import annotations

from collections import Counter

from audit import Audit
from office_claims import tokens
from office_deck import Slide
from office_pdf import ZOOM, Page, Word

SMALLEST_POINTS, USUAL_HEIGHT = 10, 540
# A word's box includes the leading, so those of tightly set lines overlap a little.
OVERLAP = 0.4


def _some(words: Counter[str]) -> str:
    return ", ".join(list(words)[:6])


def _cover(a: Word, b: Word) -> bool:
    across = min(a.right, b.right) - max(a.left, b.left)
    down = min(a.bottom, b.bottom) - max(a.top, b.top)
    line = min(a.bottom - a.top, b.bottom - b.top)
    return (
        across > OVERLAP * min(line, a.right - a.left, b.right - b.left) and down > OVERLAP * line
    )


def _overlap(words: list[Word]) -> tuple[Word, Word] | None:
    above: list[Word] = []
    for word in sorted(words, key=lambda word: word.top):
        above = [other for other in above if other.bottom > word.top]
        for other in above:
            if _cover(other, word):
                return other, word
        above.append(word)
    return None


def _is_inside(word: Word, page: Page) -> bool:
    leading = (word.bottom - word.top) / 4
    across = word.left >= -1 and word.right <= page.width + 1
    return across and word.top >= -leading and word.bottom <= page.height + leading


def check_page(audit: Audit, place: str, page: Page) -> bool:
    """Reports the first fault of each kind, and returns whether there was none."""
    faults = [f'"{w.text}" runs off the slide' for w in page.words if not _is_inside(w, page)][:1]
    if pair := _overlap(page.words):
        faults.append(f'"{pair[0].text}" and "{pair[1].text}" overlap')
    least = SMALLEST_POINTS * page.height / USUAL_HEIGHT
    # A lone symbol is a bullet, which is often drawn smaller than its text.
    small = [run for run in page.sizes if run[0] < least - 0.6 / ZOOM and tokens(run[1])]
    for size, text in small[:1]:
        faults.append(f'"{text[:40]}" is too small: {size:.1f} points, under {least:.1f}')
    for fault in faults:
        audit.require(False, place, fault)
    return not faults


def check_drawing(audit: Audit, slides: list[Slide], drawn: list[Page], pdf: list[Page]) -> None:
    what = f"has {len(slides)} slides, but {len(drawn)} are drawn"
    whole = audit.require(len(drawn) == len(slides), "board.pptx", what)
    what = f"differs from the PPTX: {len(pdf)} pages for {len(slides)} slides"
    if not (audit.require(len(pdf) == len(slides), "board.pdf", what) and whole):
        return
    for number, (slide, picture, page) in enumerate(zip(slides, drawn, pdf), 1):
        in_deck, in_pdf = f"board.pptx slide {number}", f"board.pdf page {number}"
        written, seen, printed = (Counter(tokens(part.text)) for part in (slide, picture, page))
        # Poppler drops what lies beyond the page, and a word that is drawn over its twin.
        lost = written - seen
        what = f"has text off the slide, doubled or broken: {_some(lost)}"
        audit.require(not lost, in_deck, what)
        if check_page(audit, in_deck, picture):
            check_page(audit, in_pdf, page)
        lacks, adds = (written & seen) - printed, printed - (written | seen)
        audit.require(not lacks, in_pdf, f"differs from the PPTX: it lacks {_some(lacks)}")
        audit.require(not adds, in_pdf, f"differs from the PPTX: it adds {_some(adds)}")
