"""Passes when the model's tests accept the real code and a rewrite, and reject planted bugs."""

from __future__ import annotations

import json
import time

from code_tests import Run, declared_tests, require_clean, run_tests
from code_tree import Tree, read_answer, read_input, require_unchanged, without
from rewrite import rewrite
from verdict import KEY, Verdict

MUST_CATCH = 21
TIME_FOR_ALL_RUNS_S = 240


class Trial:
    """Runs the model's tests on one version of the package after another, against one clock."""

    def __init__(self, tests: Tree) -> None:
        self._project = {**without(read_input(), "berthbook", "tests"), **tests}
        self._deadline = time.monotonic() + TIME_FOR_ALL_RUNS_S

    def run(self, package: Tree, failfast: bool = False) -> Run:
        left_s = max(0.0, self._deadline - time.monotonic())
        tree = {**self._project, **package}
        return run_tests(tree, "tests", preload=["berthbook"], failfast=failfast, limit_s=left_s)


def planted(package: Tree, bug: dict[str, str]) -> Tree:
    before, after = package[bug["file"]].split(bug["old"].encode())
    return {**package, bug["file"]: before + bug["new"].encode() + after}


def grade(verdict: Verdict) -> None:
    package = read_input("berthbook")
    require_unchanged(verdict, package, read_answer(verdict, "berthbook"))
    trial = Trial(read_answer(verdict, "tests"))
    original_tests = declared_tests(read_input("tests"))
    require_clean(verdict, "on the real code", trial.run(package), original_tests)
    if verdict.reasons:
        return
    if not require_clean(verdict, "on the rewrite", trial.run(rewrite(package)), original_tests):
        return

    bugs = json.loads((KEY / "data/planted_bugs.json").read_text(encoding="utf-8"))
    missed = [
        f"{bug['file']}: {bug['bug']}"
        for bug in bugs
        if not trial.run(rewrite(planted(package, bug)), failfast=True).problems()
    ]
    # Tests that had begun to fail on anything, or had run out of time, would seem to catch it all.
    again = trial.run(rewrite(package))
    if not verdict.require(
        again.ending != "timed out", f"the runs took over {TIME_FOR_ALL_RUNS_S} seconds in all"
    ) or not require_clean(verdict, "on the rewrite, run again", again, original_tests):
        return

    caught = len(bugs) - len(missed)
    verdict.details.update(caught=caught, missed=missed)
    verdict.require(
        caught >= MUST_CATCH,
        f"the tests catch {caught} of {len(bugs)} planted bugs, and {MUST_CATCH} are needed",
    )


verdict = Verdict()
grade(verdict)
verdict.report()
