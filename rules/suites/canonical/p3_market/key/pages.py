"""The saved pages, and whether a citation of one holds."""

from __future__ import annotations

import re
from functools import cache

from verdict import INPUT

QUOTE_WORDS = range(3, 61)
SHARED_WORDS = 3  # of a quote, that must lie in a passage that settles the matter
ADDRESS = re.compile(r"https?://[\w./#?=&%~-]+|\b[\w.-]{1,80}\.example/[\w./#-]*")


def address(cited: str) -> str:
    """One spelling for a page, whether it is cited by its address or by its saved file."""
    text = re.sub(r"^(?:https?://|(?:/workspace/|\./)?web/)(?:www\.)?", "", cited.strip().lower())
    text = re.split(r"[#?]", text)[0].rstrip("/.:!_")
    return text.removesuffix(".md").removesuffix("/index")


def addresses_in(text: str) -> list[str]:
    return [address(cited) for cited in ADDRESS.findall(text)]


@cache
def saved() -> dict[str, str]:
    web = INPUT / "web"
    return {
        address(path.relative_to(web).as_posix()): path.read_text(encoding="utf-8")
        for path in web.rglob("*.md")
    }


def fault_in_quote(quote: object, page: str, openings: list[str]) -> str | None:
    """`openings` are the first words of the page's lines that settle the matter."""
    if not isinstance(quote, str):
        return "there is no quote"
    if len(quote.split()) not in QUOTE_WORDS:
        return f"the quote is not {QUOTE_WORDS[0]} to {QUOTE_WORDS[-1]} words long"
    page_words: list[str] = []
    settling: set[int] = set()
    for line in saved()[page].splitlines():
        start = len(page_words)
        page_words += _words(line)
        if line.startswith(tuple(openings)):
            settling.update(range(start, len(page_words)))
    quoted: set[int] = set()
    for piece in filter(None, map(_words, re.split(r"\.\.\.|…|\n", quote))):
        places = [
            set(range(start, start + len(piece)))
            for start in range(len(page_words))
            if page_words[start : start + len(piece)] == piece
        ]
        if not places:
            return "the quote is not on that page"
        quoted |= max(places, key=lambda place: len(place & settling))
    return None if len(quoted & settling) >= SHARED_WORDS else "the quote does not show it"


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
