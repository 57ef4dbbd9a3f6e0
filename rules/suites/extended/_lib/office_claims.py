"""Finds the figures and quotations in a text, and tests them against their sources."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from audit import Audit
from office_files import MAX_BYTES

NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?"
UNIT = r" ?%| percent\b|[ -]?(?:million|billion|thousand|bn|mm|mn)\b|[mbkx×](?!\w)"
FIGURE = re.compile(rf"(\$ ?|(?<![\w.]))({NUMBER})({UNIT})?", re.IGNORECASE)
QUOTATION = re.compile(r'["“]([^"“”]*)["”]')
TARGET = re.compile(
    rf"(?:target price|price target)(?: ?:| of| is)? ?(\$ ?(?:{NUMBER}))", re.IGNORECASE
)
QUOTATION_WORDS = 4


@dataclass(frozen=True)
class Figure:
    digits: str
    unit: str
    shown: str

    def shows(self, value: float) -> bool:
        """Whether a workbook's value rounds to this. Prose puts a sign in words, so none counts."""
        scale = {"%": 100, "b": 0.001, "k": 1000}.get(self.unit, 1)
        half = 0.5 * 10.0 ** -len(self.digits.partition(".")[2])
        return abs(abs(value) * scale - float(self.digits)) <= half + 1e-9

    @property
    def key(self) -> tuple[str, str]:
        return self.digits, self.unit


def figures(text: str, bare: bool = False) -> list[Figure]:
    """Bare whole numbers, such as years and counts, are left out unless asked for."""
    found = []
    for match in FIGURE.finditer(" ".join(text.split())):
        dollar, digits, unit = match[1], match[2], (match[3] or "").strip(" -").lower()
        if bare or dollar or unit or not digits.isdigit():
            kind = {"p": "%", "t": "k", "m": "", "x": "", "×": ""}.get(unit[:1], unit[:1])
            found.append(Figure(digits.replace(",", ""), kind, match[0]))
    return found


def tokens(text: str) -> list[str]:
    """Words and numbers, without the case, punctuation and line breaks that typesetting changes."""
    return re.findall(r"[^\W\d_]+|\d+(?:[.,]\d+)*", unicodedata.normalize("NFKC", text).lower())


def quotations(text: str) -> list[str]:
    quoted = QUOTATION.findall(" ".join(text.split()))
    return [passage for passage in quoted if len(passage.split()) >= QUOTATION_WORDS]


def unquoted(text: str) -> str:
    text = " ".join(text.split())
    for passage in quotations(text):
        text = text.replace(passage, " ")
    return text


def read_filings(folder: Path) -> list[str]:
    files = [path for path in sorted(folder.glob("*.txt")) if path.is_file()]
    small = [path for path in files if path.stat().st_size <= MAX_BYTES]
    return [path.read_text(encoding="utf-8", errors="replace") for path in small]


def check_quotations(audit: Audit, place: str, text: str, filings: list[str]) -> set[str]:
    """Returns those that are genuine. Spaces are dropped, since a PDF may hyphenate any word."""
    sources = ["".join(tokens(filing)) for filing in filings]
    genuine = set()
    for passage in quotations(text):
        letters = "".join(tokens(passage))
        held = bool(letters) and any(letters in source for source in sources)
        if audit.require(held, place, f'the quotation "{passage[:80]}" is in no filing'):
            genuine.add(letters)
    return genuine


def check_target(audit: Audit, place: str, text: str, target: float) -> None:
    for price in TARGET.findall(" ".join(text.split())):
        what = f"the target price is {price}, but the workbook's is ${target:.2f}"
        audit.require(figures(price)[0].shows(target), place, what)
