"""Collects what a grader found and prints it the way mmbt reads it."""

from __future__ import annotations

import json
import os
from pathlib import Path

KEY = Path(os.environ["MMBT_KEY"])
INPUT = Path(os.environ["MMBT_INPUT"])


class Verdict:
    """Passes unless a reason to fail was given."""

    def __init__(self) -> None:
        self.reasons: list[str] = []
        self.details: dict[str, object] = {}

    def require(self, holds: bool, reason: str) -> bool:
        if not holds:
            self.reasons.append(reason)
        return holds

    def report(self) -> None:
        verdict = "fail" if self.reasons else "pass"
        print(json.dumps({"verdict": verdict, "reasons": self.reasons, "details": self.details}))
