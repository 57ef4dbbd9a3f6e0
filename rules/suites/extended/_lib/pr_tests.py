"""Runs a fixture's tests, and compares a reported run with the real one."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

# Generators use this module too, and lack the variables that `audit` reads.
if TYPE_CHECKING:
    from audit import Audit


class Outcome(NamedTuple):
    ran: int
    failed: list[str]
    skipped: int

    def __str__(self) -> str:
        return f"{self.ran} run, {self.skipped} skipped, failing: {' '.join(self.failed) or 'none'}"


def run(folder: Path) -> str:
    command = [sys.executable, "-B", "-E", "-S", "-m", "unittest"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120).stderr


def outcome(log: str) -> Outcome | None:
    """None unless the log holds exactly one whole run, whose last line agrees with the rest."""
    ends = re.findall(r"(?m)^Ran (\d{1,9}) tests? in \S+\s+(OK|FAILED)\b(.*)", log)
    failed = sorted(re.findall(r"(?m)^(?:FAIL|ERROR): (\w+)", log))
    if len(ends) != 1 or (ends[0][1] == "FAILED") != bool(failed):
        return None
    skipped = re.search(r"skipped=(\d{1,9})", ends[0][2])
    return Outcome(int(ends[0][0]), failed, int(skipped[1]) if skipped else 0)


def real_outcome(folder: Path) -> Outcome:
    log = run(folder)
    if (real := outcome(log)) is None:
        raise RuntimeError(f"the fixture's tests did not finish:\n{log}")
    return real


def check_log(audit: Audit, place: str, log: str, real: Outcome) -> bool:
    """Returns whether the log records a run at all."""
    if (said := outcome(log)) is None:
        return audit.require(False, place, "is not the output of one whole test run")
    audit.require(said == real, place, f"reports {said}; a real run gives {real}")
    return True
