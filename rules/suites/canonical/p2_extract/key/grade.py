"""Compares the extracted record with answers.json, whose `from` entries show each derivation."""

from __future__ import annotations

from typing import Any

from answers_files import read_object, shown
from answers_sheet import load_key, member, require_exactly, require_score
from answers_values import is_near, is_nothing, iso_date, label, number
from verdict import Verdict

FILE = "extraction_results.json"
FIELDS_NEEDED = 22


def is_right(answer: object, field: dict[str, Any]) -> bool:
    if field["kind"] == "number":
        return is_near(number(answer, field.get("unit", 1)), field["value"], field["tolerance"])
    if field["kind"] == "date":
        return bool(iso_date(answer) == field["value"])
    if field["kind"] == "name":
        return label(answer) in map(label, field["value"])
    return is_nothing(answer)


def grade(verdict: Verdict) -> None:
    record = read_object(FILE, verdict)
    if record is None:
        return
    fields = load_key()
    require_exactly(record, fields, FILE, verdict)
    mistakes = []
    for name, field in fields.items():
        answer = member(record, name)
        if not is_right(answer, field):
            mistakes.append(f"{name} is not {shown(answer)}")
            verdict.require(
                field["kind"] != "undisclosed",
                f"{name} is {shown(answer)}, but the company did not disclose it",
            )
    require_score("fields", mistakes, len(fields), FIELDS_NEEDED, verdict)


if __name__ == "__main__":
    result = Verdict()
    grade(result)
    result.report()
