"""Reads the documents of a pull request audit. What can't be read is a defect."""

from __future__ import annotations

import re
from pathlib import Path

from audit import Audit

MOST_BYTES = 1_000_000
VERDICTS = ("merge", "revise", "reject")
PLACEHOLDER = re.compile(r"[\W_]*(todo|tbd|placeholder|lorem ipsum)[\W_]*", re.IGNORECASE)


def read(audit: Audit, place: str) -> str:
    """The file's text, which is empty only if a defect was recorded."""
    path = Path(place)
    try:
        if not audit.require(path.is_file(), place, "is missing"):
            return ""
        if not audit.require(path.stat().st_size <= MOST_BYTES, place, "is over 1 MB"):
            return ""
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        audit.require(False, place, "is not readable as UTF-8 text")
        return ""
    if not audit.require(bool(text.strip()), place, "is empty"):
        return ""
    for number, line in enumerate(text.split("\n"), 1):
        if PLACEHOLDER.fullmatch(line):
            audit.require(False, f"{place}:{number}", "is a placeholder")
            break
    return text


def field(text: str, name: str) -> list[str]:
    """What follows `NAME:` on each line that starts so, with Markdown's marks taken off."""
    start = re.compile(rf"[\s#>+-]*{name}\s*:(.*)", re.IGNORECASE)
    found = (start.match(line) for line in re.sub(r"[*_`]", "", text).split("\n"))
    return [match[1].strip().lower() for match in found if match]


def prose(text: str) -> list[str]:
    """The words outside code, less numbers, paths and identifiers, which any template can vary."""
    outside_blocks = " ".join(re.split(r"(?m)^[ \t]*```.*$", text)[::2])
    tokens = re.sub(r"`[^`\n]*`", " ", outside_blocks).lower().split()
    words = (token.strip("*_.,;:!?()[]\"'“”") for token in tokens)
    return [word for word in words if re.fullmatch(r"[^\W\d_]+(?:['’-][^\W\d_]+)*", word)]
