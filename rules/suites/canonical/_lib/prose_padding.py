"""Spots text that was not written for a reader: keyword lists, repetition and pasted sources."""

from __future__ import annotations

import re
from collections.abc import Iterable

from prose_values import Span, numbers

COPIED_RUN = 10  # words
KEYWORD_RUN = 18  # words without a connecting one; terse notes stay well under it
FIGURE_RUN = 4  # figures with nothing but commas between them
CONNECTING_WORDS = frozenset(
    """a about after against all also an and any are as at be because been before between both but
    by can could did do does down each for from had has have he her his how if in into is it its
    may more must no not now of on once only or our out over per she should since so still than
    that the their then there these they this those to under until up us via vs was we were what
    when which while who why will with within without would you your""".split()
)


def words(text: str) -> list[str]:
    """Lower case and without punctuation; 41,200.5 and 09:15 are one word each."""
    return re.findall(r"[^\W_]+(?:[.,:'-][^\W_]+)*", text.lower())


def connecting_share(text: str) -> float:
    """About 0.4 in English prose, 0.2 in terse tables, and near 0 in a list of keywords."""
    found = words(text)
    return sum(word in CONNECTING_WORDS for word in found) / max(len(found), 1)


def is_keyword_list(sentence: str) -> bool:
    for phrase in re.split(r": |[=()→—|]", sentence):
        run = 0
        for word in words(phrase):
            run = 0 if word in CONNECTING_WORDS else run + 1
            if run >= KEYWORD_RUN:
                return True
    return False


def bare_figures(sentence: str) -> list[Span]:
    """Stretches such as '12, 13, 14 or 15', which say of no figure what it is."""
    runs: list[list[Span]] = []
    for span in sorted({number.span for number in numbers(sentence)}):
        if runs and re.fullmatch(r"[ ,/]*(?:or )?", sentence[runs[-1][-1][1] : span[0]]):
            runs[-1].append(span)
        else:
            runs.append([span])
    return [(run[0][0], run[-1][1]) for run in runs if len(run) >= FIGURE_RUN]


def _runs(found: list[str], length: int) -> list[tuple[str, ...]]:
    return [tuple(found[start : start + length]) for start in range(len(found) - length + 1)]


def repeated_share(text: str) -> float:
    runs = _runs(words(text), 5)
    return 1 - len(set(runs)) / len(runs) if runs else 0


def copied_share(text: str, sources: Iterable[str]) -> float:
    """The share of its words that stand in a run of COPIED_RUN or more taken from a source."""
    known = {run for source in sources for run in _runs(words(source), COPIED_RUN)}
    found = words(text)
    copied: set[int] = set()
    for start, run in enumerate(_runs(found, COPIED_RUN)):
        if run in known:
            copied.update(range(start, start + COPIED_RUN))
    return len(copied) / max(len(found), 1)
