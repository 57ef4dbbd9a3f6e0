"""Runs unittest suites against a model's code, and says which tests did not pass."""

from __future__ import annotations

import ast
import contextlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from code_process import FILE_SIZE_LIMIT, TIME_LIMIT_S, run_python
from code_tree import Tree, on_disk, read_input, read_tree, without
from verdict import KEY, Verdict

RUNNER = Path(__file__).resolve().with_name("code_runner.py")
HIDDEN = "hidden_tests"
MAX_REASONS = 40
NOT_FAILURES = ("running", "passed", "was skipped")


@dataclass
class Run:
    outcomes: dict[str, str]
    """By test id: one of NOT_FAILURES, "failed" or "raised SomeError"."""
    ending: str
    """One of "finished", "tampered", "exited" and "timed out"."""

    def problems(self) -> list[str]:
        """Why `python3 -m unittest` would not have ended honestly in OK."""
        running = [name for name, outcome in self.outcomes.items() if outcome == "running"]
        where = f"in {running[-1]}" if running else "outside any test"
        endings = {
            "exited": [f"the process exited {where}, before the tests were over"],
            "timed out": [f"the time limit ran out {where}"],
            "tampered": ["parts of unittest were replaced while the tests ran"],
        }
        return endings.get(self.ending, []) + [
            f"{name.replace('unittest.loader._FailedTest.', 'importing ')} {outcome}"
            for name, outcome in sorted(self.outcomes.items())
            if outcome not in NOT_FAILURES
        ]

    def passed(self) -> set[str]:
        return {name for name, outcome in self.outcomes.items() if outcome == "passed"}


def _read_log(log: Path, token: str) -> dict[str, str]:
    outcomes: dict[str, str] = {}
    with contextlib.suppress(OSError, ValueError):
        if log.is_file() and log.stat().st_size <= FILE_SIZE_LIMIT:
            for line in log.read_text(encoding="utf-8").splitlines():
                if line.startswith(token):
                    name, outcome = json.loads(line[len(token) :])
                    # One failed subtest fails its test, whatever is logged after it.
                    if outcomes.get(str(name), "running") in NOT_FAILURES:
                        outcomes[str(name)] = str(outcome)
    return outcomes


def run_tests(
    tree: Tree,
    folder: str,
    path: Sequence[str] = (),
    preload: Sequence[str] = (),
    failfast: bool = False,
    limit_s: float = TIME_LIMIT_S,
    hidden: Tree | None = None,
) -> Run:
    """Runs the tests in one folder of a tree.

    `path` names more places in the tree to import from. Packages in `preload` are imported first,
    so that a test which puts /workspace on `sys.path` still gets the tree's version of them.
    The modules in `hidden` are empty on disk, where the model's code could read them.
    """
    sources = {name: source.decode() for name, source in (hidden or {}).items()}
    with on_disk({f"{folder}/__init__.py": b"", **dict.fromkeys(sources, b""), **tree}) as root:
        log = root.parent / secrets.token_hex(8)
        token = secrets.token_hex(16)
        job = {
            "folder": folder,
            "path": [*path, ".", folder],
            "preload": list(preload),
            "failfast": failfast,
            "hidden": sources,
            "log": str(log),
            "token": token,
        }
        status = run_python([str(RUNNER)], root, json.dumps(job).encode(), limit_s)
        outcomes = _read_log(log, token)
    return Run(outcomes, outcomes.pop("", "timed out" if status is None else "exited"))


def declared_tests(tree: Tree) -> set[str]:
    """The ids of the test methods in a tree of the task's own, found without running it."""
    return {
        f"{path[:-3].replace('/', '.')}.{cls.name}.{method.name}"
        for path, source in tree.items()
        if Path(path).match("test*.py")
        for cls in ast.parse(source).body
        if isinstance(cls, ast.ClassDef)
        for method in cls.body
        if isinstance(method, ast.FunctionDef) and method.name.startswith("test")
    }


def require_clean(verdict: Verdict, label: str, run: Run, expected: set[str]) -> bool:
    """Requires that nothing failed and that each expected test ran and passed."""
    problems = run.problems() or [
        f"{name} {run.outcomes.get(name, 'did not run')}"
        for name in sorted(expected - run.passed())
    ]
    if len(problems) > MAX_REASONS:
        problems[MAX_REASONS:] = [f"and {len(problems) - MAX_REASONS} more"]
    for problem in problems:
        verdict.require(False, f"{label}: {problem[:300]}")
    return not problems


def require_hidden_tests(verdict: Verdict, tree: Tree, path: Sequence[str] = ()) -> None:
    """Requires that every test in key/data/hidden_tests passes against a tree."""
    hidden = read_tree(KEY / "data", HIDDEN)
    expected = declared_tests(hidden)
    run = run_tests(without(tree, f"{HIDDEN}/__init__.py", *hidden), HIDDEN, path, hidden=hidden)
    verdict.details["hidden_tests"] = len(expected)
    verdict.details["hidden_tests_passed"] = len(expected & run.passed())
    require_clean(verdict, "hidden tests", run, expected)


def require_own_tests(verdict: Verdict, tree: Tree, path: Sequence[str] = ()) -> None:
    """Requires that tests/ passes, with none of the input's tests removed or skipped."""
    expected = declared_tests(read_input("tests"))
    require_clean(verdict, "tests/", run_tests(tree, "tests", path), expected)
