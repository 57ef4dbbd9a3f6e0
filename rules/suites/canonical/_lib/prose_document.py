"""Opens a piece of writing from the workspace, and applies the rules that all of them share."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from pathlib import Path

from prose_markdown import Statement, statements, visible
from prose_padding import COPIED_RUN, connecting_share, copied_share, repeated_share, words
from prose_spelling import as_digits
from verdict import INPUT, Verdict

# Far above any task's word limit. They bound the time that a grade can take.
MAX_BYTES = 100_000
MAX_STATEMENTS = 800
MAX_STATEMENT_CHARS = 2_500

MAX_COPIED = 1 / 3
MAX_REPEATED = 0.4
MIN_CONNECTING = 0.1


@dataclass(frozen=True)
class Document:
    name: str
    text: str  # as written, comments included
    statements: list[Statement]  # with spelt-out numbers as digits


def load(name: str, verdict: Verdict, min_words: int = 1) -> Document | None:
    """None, with a reason on the verdict, if there is nothing that can be graded."""
    text = _read(name, verdict)
    if text is None:
        return None
    found = statements(as_digits(text))
    longest = max((len(statement.text) for statement in found), default=0)
    if len(found) > MAX_STATEMENTS or longest > MAX_STATEMENT_CHARS:
        verdict.require(False, f"{name} is too long, or has a sentence too long, to be read")
        return None
    shown = visible(text)
    count = len(shown.split())
    if verdict.require(count >= min_words, f"{name} has {count} words, fewer than {min_words}"):
        verdict.require(
            connecting_share(shown) >= MIN_CONNECTING,
            f"{name} is a list of keywords or figures, not writing",
        )
    verdict.require(repeated_share(shown) <= MAX_REPEATED, f"{name} is padded by repetition")
    copied = copied_share(shown, _sources())
    verdict.require(
        copied <= MAX_COPIED,
        f"{name} is pasted: {copied:.0%} of its {len(words(shown))} words are in runs of "
        f"{COPIED_RUN} or more copied from the input, and a third is the limit",
    )
    return Document(name, text, found)


def _read(name: str, verdict: Verdict) -> str | None:
    path = Path(name)
    try:
        if not verdict.require(path.is_file(), f"{name} is missing, or is not a file"):
            return None
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError:
        verdict.require(False, f"{name} cannot be read")
        return None
    if not verdict.require(len(data) <= MAX_BYTES, f"{name} is larger than {MAX_BYTES} bytes"):
        return None
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")


def _sources() -> list[str]:
    files = (path for path in INPUT.rglob("*") if path.is_file())
    return [visible(path.read_text("utf-8", errors="replace")) for path in files]
