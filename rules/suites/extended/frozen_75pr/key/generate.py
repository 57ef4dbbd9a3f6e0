"""Makes the baseline, the 75 pull requests and the key, which it proves by running them."""

from __future__ import annotations

import difflib
import json
import sys
import tempfile
from pathlib import Path

TASK = Path(__file__).resolve().parents[1]
sys.path.append(str(TASK.parent / "_lib"))

from backlog import PullRequest, baseline, deal  # noqa: E402
from pr_frozen import freeze, write_tree  # noqa: E402
from pr_git import git  # noqa: E402
from pr_tests import Outcome, real_outcome  # noqa: E402
from project import Function, catalogue, tree  # noqa: E402


def diff_of(path: str, old: str, new: str) -> str:
    lines = difflib.unified_diff(
        old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"
    )
    return f"diff --git a/{path} b/{path}\n" + "".join(lines)


def prove(function: Function) -> None:
    assert function.holds(function.good, function.shown), function.name
    assert function.holds(function.good, function.probe), function.name
    assert function.holds(function.bad, function.shown), function.name
    assert not function.holds(function.bad, function.probe), function.name


def try_out(request: PullRequest, base: dict[str, str], diff: str, new: dict[str, str]) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_tree(folder, base)
        git(folder, "init", "-q", "--template=")
        git(folder, "apply", stdin=diff)
        assert all((folder / path).read_text("utf-8") == text for path, text in new.items())
        outcome = real_outcome(folder)
    assert bool(outcome.failed) == (request.plant == "failing"), request
    return outcome


def generate() -> dict[str, str | bytes]:
    functions = catalogue()
    for function in functions:
        prove(function)
    base = tree(*baseline(functions))
    made: dict[str, str | bytes] = {f"mounts/input/repo/{path}": base[path] for path in base}
    answers = {}
    for request in deal(functions):
        changed = {p: text for p, text in request.files(functions).items() if text != base[p]}
        diff = "".join(diff_of(path, base[path], changed[path]) for path in sorted(changed))
        made[f"mounts/input/prs/pr-{request.number}.diff"] = diff
        made[f"mounts/input/prs/pr-{request.number}.md"] = request.description()
        answers[request.number] = {
            "verdict": request.verdict,
            "plant": request.plant,
            "function": request.function.name,
            "duplicate_of": request.duplicate_of,
            "tests": try_out(request, base, diff, changed),
            "changed": changed,
        }
    assert len(answers) == 75
    key = {"labels": "model-labelled, and proved by generate.py", "prs": answers}
    return {**made, "key/answers.json": json.dumps(key, indent=1) + "\n"}


if __name__ == "__main__":
    freeze(TASK, generate)
