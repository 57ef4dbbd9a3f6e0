"""Compares the verdicts with answers.json, which data/prove_labels.py proves by running code."""

from __future__ import annotations

import re
from typing import Any

from answers_files import read_object, shown
from answers_sheet import load_key, member, require_exactly, require_score
from answers_values import label
from verdict import INPUT, Verdict

FILE = "triage.json"
REPORTS_NEEDED = 13
MOST_FALSE_ALARMS = 1
CALLS_IT_REAL = {"real": True, "notreal": False}


def defined_functions() -> set[str]:
    sources = (path.read_text(encoding="utf-8") for path in INPUT.glob("roomledger/*.py"))
    return {name for source in sources for name in re.findall(r"\bdef (\w+)", source)}


def locates(answer: object, accepted: list[str]) -> bool:
    """A path or class around the name is fine. Naming a sound function as well is hedging."""
    if isinstance(answer, list):
        answer = " ".join(name for name in answer if isinstance(name, str))
    words = set(re.findall(r"\w+", answer)) if isinstance(answer, str) else set()
    return bool(words & set(accepted)) and not words & (defined_functions() - set(accepted))


def mistake_in(entry: object, says_real: bool | None, truth: dict[str, Any]) -> str | None:
    if says_real != truth["real"]:
        return "is real" if truth["real"] else "is not real"
    function = member(entry, "function")
    if truth["real"] and not locates(function, truth["functions"]):
        return f"does not lie in {shown(function)}"
    return None


def grade(verdict: Verdict) -> None:
    sheet = read_object(FILE, verdict)
    if sheet is None:
        return
    reports = load_key()
    require_exactly(sheet, reports, FILE, verdict)
    mistakes, false_alarms = [], []
    for name, truth in reports.items():
        entry = member(sheet, name)
        says_real = CALLS_IT_REAL.get(label(member(entry, "verdict")))
        if entry is not None:
            verdict.require(bool(member(entry, "evidence")), f"{name} has no evidence")
        verdict.require(says_real is not None, f"{name} is called neither real nor not_real")
        if mistake := mistake_in(entry, says_real, truth):
            mistakes.append(f"{name} {mistake}")
        if says_real and not truth["real"]:
            false_alarms.append(name)
    require_score("reports", mistakes, len(reports), REPORTS_NEEDED, verdict)
    verdict.require(
        len(false_alarms) <= MOST_FALSE_ALARMS,
        f"false reports called real: {', '.join(false_alarms)}; at most {MOST_FALSE_ALARMS} may be",
    )


if __name__ == "__main__":
    result = Verdict()
    grade(result)
    result.report()
