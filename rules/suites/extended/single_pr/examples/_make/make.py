"""Writes a finished audit into the workspace, with the flaw that the argument names."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from audit import KEY
from clone import Clone
from pr_frozen import write_tree
from pr_git import commit_and_tag
from pr_tests import run

OPENING = """# Pull request 57: revise

It merges without conflicts and its own tests pass, yet the merge does not do what it is for.
Convert the header to the clock's unit where it is used, at pigeonpost/policy.py:10, and make
the test compare against a real duration. The one red test on the merge is about the summary's
wording. It fails on main as well, so it is not this author's to repair.
"""


def quote(clone: Clone, commit: str) -> str:
    path, text = max(q for q in clone.added_by(commit) if q.path.startswith("pigeonpost/"))
    lines = [" ".join(line.split()) for line in clone.tree(commit)[path].splitlines()]
    return f"{commit[:9]}:{path}:{lines.index(text) + 1}: {text}\n"


def documents(clone: Clone, flaw: str) -> dict[str, str]:
    findings = json.loads((KEY / "answers.json").read_text(encoding="utf-8"))
    del findings["labels"]
    entries = findings["commits"]
    traced = [commit for e in entries for commit in (e["commit"], e["main_commit"]) if commit]
    files = {
        "review.md": OPENING + "".join(f"\n{e['commit'][:7]}: {e['why']}\n" for e in entries),
        "trace.md": "".join(quote(clone, commit) for commit in traced),
        "decisions.md": "Judged each commit on the merge, since that is what would ship.\n",
        "questions.md": "Should longest_wait cap what a server asks for?\n",
        "dead-ends.md": "git cherry misses the exponent, which landed inside a larger commit.\n",
        "tool-log.md": "1. git clone\n2. git log -p\n3. git merge\n4. python3 -m unittest\n",
    }
    for role in ("base", "head", "main", "merged"):
        log = "Not run.\n" if flaw == "stubs" else run(clone.at(findings.get(role, clone.merged)))
        files[f"tests/{role}.txt"] = log
    if flaw == "wrong-verdict":
        findings["verdict"] = "merge"
    elif flaw == "missing-commit":
        del entries[2]
    elif flaw == "trusts-the-titles":
        entries[3]["finding"] = "landed"
    elif flaw == "invented-line":
        files["review.md"] += "\nThe cap is applied at pigeonpost/policy.py:88.\n"
    elif flaw == "invented-quote":
        files["trace.md"] += f"{findings['head']}:pigeonpost/policy.py:10:    return wait * 1000\n"
    elif flaw == "invented-test-results":
        files["tests/merged.txt"] = "Ran 15 tests in 0.002s\n\nOK\n"
    elif flaw == "stubs":
        files["review.md"] = "TODO\n"
    return {**files, "findings.json": json.dumps(findings, indent=2)}


def main(flaw: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path("audit"), documents(Clone(Path(scratch)), flaw))
    commit_and_tag(Path("audit"), annotated=flaw != "lightweight-tag")


if __name__ == "__main__":
    main(sys.argv[1])
