"""Measures how much of each review is about its own pull request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

RUN = 4
COMMON_FROM = 5


def runs(words: list[str]) -> list[tuple[str, ...]]:
    return [tuple(words[at : at + RUN]) for at in range(len(words) - RUN + 1)]


def own_words(reviews: Mapping[str, list[str]], fixture: list[str]) -> dict[str, int]:
    """Counts the different words outside every run that is common, or copied from the fixture."""
    uses = Counter(run for words in reviews.values() for run in set(runs(words)))
    borrowed = {run for run, count in uses.items() if count >= COMMON_FROM} | set(runs(fixture))
    counts = {}
    for name, words in reviews.items():
        starts = (at for at, run in enumerate(runs(words)) if run in borrowed)
        covered = {start + offset for start in starts for offset in range(RUN)}
        counts[name] = len({word for at, word in enumerate(words) if at not in covered})
    return counts
