"""Grades the comparison and the memo against answers.json and the saved pages."""

from __future__ import annotations

import comparison
import memo
from answers_sheet import load_key
from verdict import Verdict

if __name__ == "__main__":
    key, result = load_key(), Verdict()
    comparison.check(key, result)
    memo.check(key, result)
    result.report()
