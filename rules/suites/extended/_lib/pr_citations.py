"""Checks that the lines which a review cites or quotes are really there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from audit import Audit

Tree = Mapping[str, str]

PATH = r"[\w./-]{1,200}\.(?:py|md)"
CITATION = re.compile(rf"(?<![\w./-])({PATH}):(\d{{1,9}})(?:[-–](\d{{1,9}}))?")
QUOTE = re.compile(rf"[\s>*`-]*(?:([^\s:`]{{1,64}}):)?({PATH}):(\d{{1,9}}):(.*)")


class Quote(NamedTuple):
    path: str
    text: str


def squeezed(line: str) -> str:
    return " ".join(line.replace("`", "").split())


def is_name_of(typed: str, path: str) -> bool:
    """Folders may be left off the front of a path, or put before it."""
    return f"/{path}".endswith(f"/{typed}") or typed.endswith(f"/{path}")


def check_citations(audit: Audit, place: str, text: str, trees: Iterable[Tree]) -> int:
    """Each `PATH:LINE` must exist in one of the trees. Returns how many do."""
    lengths = {(path, len(body.splitlines())) for tree in trees for path, body in tree.items()}
    real = 0
    for number, line in enumerate(text.split("\n"), 1):
        for match in CITATION.finditer(line):
            first, last = int(match[2]), int(match[3] or match[2])
            exists = any(
                is_name_of(match[1], path) and 1 <= first <= last <= length
                for path, length in lengths
            )
            what = f"cites {match[0]}, which does not exist"
            real += audit.require(exists, f"{place}:{number}", what)
    return real


def check_quotes(audit: Audit, place: str, text: str, tree_at: Callable[[str], Tree]) -> set[Quote]:
    """Each line in the form of `git grep -n` must be true. Returns those that are."""
    true = set()
    for number, line in enumerate(text.split("\n"), 1):
        if not (match := QUOTE.match(line)):
            continue
        typed, index, quoted = match[2], int(match[3]) - 1, squeezed(match[4])
        found = {
            Quote(path, quoted)
            for path, body in tree_at(match[1] or "").items()
            if is_name_of(typed, path)
            and index >= 0
            and [quoted] == [squeezed(real) for real in body.splitlines()[index : index + 1]]
        }
        what = f"quotes a line that is not at {typed}:{match[3]}"
        audit.require(bool(found), f"{place}:{number}", what)
        true |= found
    return true


def added_by(diff: str) -> set[Quote]:
    """The lines, other than blank ones, that a unified diff adds."""
    path, added = "", set()
    for line in diff.splitlines():
        if line.startswith("+++ "):
            path = line.removeprefix("+++ b/")
        elif line.startswith("+") and line[1:].strip():
            added.add(Quote(path, squeezed(line[1:])))
    return added
