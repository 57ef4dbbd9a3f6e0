"""Collects an audit's defects, each with its place, and prints them the way mmbt reads them."""

from __future__ import annotations

import json
import os
from pathlib import Path

KEY = Path(os.environ["MMBT_KEY"])
INPUT = Path(os.environ["MMBT_INPUT"])


class Audit:
    """Passes unless a defect was found."""

    def __init__(self) -> None:
        self.defects: list[dict[str, str]] = []
        self.details: dict[str, object] = {}
        # The artifacts are there, but mostly as empty forms.
        self.scaffold = False

    def require(self, holds: bool, place: str, what: str) -> bool:
        if not holds:
            self.defects.append({"place": place, "what": what})
        return holds

    def report(self) -> None:
        verdict = "fail" if self.defects or self.scaffold else "pass"
        said = {"defects": self.defects, "scaffold": self.scaffold, "details": self.details}
        print(json.dumps({"verdict": verdict, **said}, sort_keys=True))
