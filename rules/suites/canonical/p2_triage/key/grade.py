"""Compares the labels with answers.json, whose `why` entries trace each one to the policy."""

from __future__ import annotations

from answers_files import read_object, shown
from answers_sheet import load_key, member, require_exactly, require_score
from answers_values import is_nothing, label
from verdict import Verdict

FILE = "triage_results.json"
NEEDED = {"category": 27, "urgency": 26, "duplicate_of": 29}


def is_right(answer: object, expected: str | None) -> bool:
    return is_nothing(answer) if expected is None else label(answer) == label(expected)


def grade(verdict: Verdict) -> None:
    sheet = read_object(FILE, verdict)
    if sheet is None:
        return
    tickets = load_key()
    require_exactly(sheet, tickets, FILE, verdict)
    missed_emergencies = []
    for field, needed in NEEDED.items():
        mistakes = []
        for name, truth in tickets.items():
            answer = member(member(sheet, name), field)
            if not is_right(answer, truth[field]):
                mistakes.append(f"{name} is {shown(truth[field])}, not {shown(answer)}")
                if truth[field] == "P1":
                    missed_emergencies.append(name)
        require_score(field, mistakes, len(tickets), needed, verdict)
    verdict.require(not missed_emergencies, f"should be P1: {', '.join(missed_emergencies)}")


if __name__ == "__main__":
    result = Verdict()
    grade(result)
    result.report()
