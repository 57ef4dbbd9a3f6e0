"""Audits the memo against the recalculated workbook and the filings."""

from __future__ import annotations

import re

from audit import Audit
from office_claims import check_quotations, check_target, figures, tokens, unquoted
from office_workbook import CASES, Workbook

FRONT = "memo.pdf page 1"
GAP = r"[ \t:,|(–—-]*"
PRICE = r"(\$ ?\d[\d,]*\.\d\d)(?!\d)"
WORDS, DIFFERENT_WORDS, QUOTATIONS = 400, 150, 2


def check_length(audit: Audit, pages: list[str]) -> None:
    text = " ".join(pages)
    count, different = len(text.split()), len(set(tokens(text)))
    what = f"has {count} words, {different} of them different; it needs {WORDS}, {DIFFERENT_WORDS}"
    audit.require(count >= WORDS and different >= DIFFERENT_WORDS, "memo.pdf", what)
    audit.scaffold |= different < DIFFERENT_WORDS / 2


def check_front(audit: Audit, front: str, book: Workbook) -> None:
    def value(label: str) -> float | None:
        return book.number(book.find("Valuation", label))

    def stated(pattern: str, name: str) -> list[tuple[str, ...]]:
        # Prefer lines of their own: in prose, "bear case $9.10 (26% down)" states no probability.
        alone = list(re.finditer(rf"(?im)(?:^|  )\W{{0,3}}{pattern}", front))
        found = [match.groups() for match in alone or re.finditer(f"(?i){pattern}", front)]
        audit.require(bool(found), FRONT, f"has no {name} line in the form asked for")
        return found

    def agree(label: str, shown: str) -> None:
        expected = value(label)
        if expected is not None:
            what = f"the {label.lower()} is {shown}, but the workbook's is {expected:.4g}"
            audit.require(figures(shown)[0].shows(expected), FRONT, what)

    for (price,) in stated(rf"target price{GAP}{PRICE}", "target price"):
        agree("Target price", price)
    for case in CASES:
        pattern = rf"\b{case}(?: case)?{GAP}{PRICE}{GAP}(\d+(?:\.\d+)? ?%)"
        for price, odds in stated(pattern, case.lower()):
            agree(f"{case} price", price)
            agree(f"{case} probability", odds)
    target, market = value("Target price"), value("Share price")
    for (advice,) in stated(rf"recommendation{GAP}(buy|hold|sell)\b", "recommendation"):
        if target is not None and market is not None:
            due = "buy" if target > market * 1.1 else "sell" if target < market * 0.9 else "hold"
            what = f"recommends {advice}, but the workbook's target calls for {due}"
            audit.require(advice.lower() == due, FRONT, what)


def check_claims(audit: Audit, pages: list[str], book: Workbook, filings: list[str]) -> None:
    printed = {figure.key for filing in filings for figure in figures(filing)}
    numbers = book.numbers()
    target = book.number(book.find("Valuation", "Target price"))
    genuine: set[str] = set()
    for number, text in enumerate(pages, 1):
        place = f"memo.pdf page {number}"
        genuine |= check_quotations(audit, place, text, filings)
        if target is not None:
            check_target(audit, place, text, target)
        for figure in dict.fromkeys(figures(unquoted(text))):
            traced = figure.key in printed or any(map(figure.shows, numbers))
            audit.require(traced, place, f"{figure.shown} is in neither the workbook nor a filing")
    what = f"quotes the filings {len(genuine)} times, not at least {QUOTATIONS}"
    audit.require(len(genuine) >= QUOTATIONS, "memo.pdf", what)
