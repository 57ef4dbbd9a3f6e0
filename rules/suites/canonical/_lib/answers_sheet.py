"""Matches a sheet of answers to its questions, and scores it against a threshold."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from answers_files import shown
from answers_values import label
from verdict import KEY, Verdict


def load_key() -> Any:
    return json.loads((KEY / "answers.json").read_text(encoding="utf-8"))


def member(record: object, name: str) -> object:
    """A member of a JSON object, however its name is cased or punctuated. None if absent."""
    if not isinstance(record, dict):
        return None
    return next((value for key, value in record.items() if label(key) == label(name)), None)


def require_exactly(
    sheet: dict[str, object], names: Iterable[str], file: str, verdict: Verdict
) -> None:
    """Requires one entry for each name and no other entry."""
    unanswered = {label(name): name for name in names}
    extra = [key for key in sheet if unanswered.pop(label(key), None) is None]
    verdict.require(not unanswered, f"{file} has no entry for {', '.join(unanswered.values())}")
    verdict.require(
        not extra, f"{file} has entries that were not asked for: {', '.join(map(shown, extra[:5]))}"
    )


def require_score(
    what: str, mistakes: list[str], total: int, needed: int, verdict: Verdict
) -> None:
    """Requires `needed` right answers. The details list the mistakes, on a pass too."""
    right = total - len(mistakes)
    verdict.details[what] = {"right": right, "of": total, "mistakes": mistakes}
    verdict.require(
        right >= needed, f"{what}: {right} of {total} right, {needed} needed: {'; '.join(mistakes)}"
    )
