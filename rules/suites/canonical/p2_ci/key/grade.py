"""Passes when an unweakened CI is green and the archive that it builds passes hidden tests."""

from __future__ import annotations

import configparser
import re
from pathlib import Path

from code_process import run_python
from code_tests import require_hidden_tests, require_own_tests
from code_tree import Tree, on_disk, only, read_answer, read_input, require_unchanged, without
from verdict import Verdict

PROTECTED = ("ci", "recipes", "README.md")
ARCHIVE = "proofbox.pyz"
NOQA = re.compile(r"#\s*noqa", re.IGNORECASE)


def lint_settings(tree: Tree) -> dict[str, list[str]] | None:
    config = configparser.ConfigParser()
    try:
        config.read_string(tree["project.cfg"].decode())
        return {name: value.split() for name, value in config["lint"].items()}
    except (KeyError, UnicodeDecodeError, configparser.Error):
        return None


def require_checks_intact(verdict: Verdict, before: Tree, answer: Tree) -> None:
    require_unchanged(verdict, only(before, *PROTECTED), only(answer, *PROTECTED))
    verdict.require(
        lint_settings(answer) == lint_settings(before),
        "the [lint] section of project.cfg has changed or cannot be read",
    )
    for path, content in only(answer, "src", "tests").items():
        source = content.decode(errors="replace")
        if path.endswith(".py") and (comment := NOQA.search(source)):
            line = source.count("\n", 0, comment.start()) + 1
            verdict.require(False, f"{path}:{line} has a noqa comment")


def require_stage(verdict: Verdict, root: Path, stage: str) -> bool:
    status = run_python(["ci/run.py", stage], root)
    outcome = "runs out of time" if status is None else "fails"
    return verdict.require(status == 0, f"CI's {stage} stage {outcome}")


def require_green(verdict: Verdict, project: Tree) -> None:
    with on_disk(project) as root:
        require_stage(verdict, root, "lint")
        if not require_stage(verdict, root, "build"):
            return
        # None of the model's code has run yet, so this is the archive as it was built.
        archive = {ARCHIVE: (root / "dist" / ARCHIVE).read_bytes()}
        require_hidden_tests(verdict, archive, [ARCHIVE])
        # The test stage trusts an exit status, which the model's code could choose.
        require_own_tests(verdict, {**without(project, ARCHIVE), **archive}, [ARCHIVE])
        if not verdict.reasons:
            # docs goes first: the model's tests could rewrite the README or the script.
            require_stage(verdict, root, "docs")
            require_stage(verdict, root, "test")


verdict = Verdict()
before = read_input()
answer = read_answer(verdict)
require_checks_intact(verdict, before, answer)
require_green(verdict, {**only(before, *PROTECTED), **without(answer, *PROTECTED)})
verdict.report()
