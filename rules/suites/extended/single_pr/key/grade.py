"""Audits the review of pull request 57 against the repository and answers.json."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

from audit import KEY, Audit
from clone import Clone
from pr_citations import check_citations, check_quotes
from pr_documents import prose, read
from pr_tests import check_log, real_outcome

FINDINGS = "audit/findings.json"
REVIEW = "audit/review.md"
TRACE = "audit/trace.md"
NOTES = ("audit/decisions.md", "audit/questions.md", "audit/dead-ends.md", "audit/tool-log.md")
FEWEST_WORDS = 120


def read_findings(audit: Audit) -> dict[str, Any]:
    try:
        said = json.loads(read(audit, FINDINGS))
    except (ValueError, RecursionError):
        said = None
    audit.require(isinstance(said, dict), FINDINGS, "is not a JSON object")
    return said if isinstance(said, dict) else {}


def label(value: object) -> str:
    return value.strip().lower()[:40] if isinstance(value, str) else "nothing"


def check_findings(audit: Audit, clone: Clone, key: dict[str, Any]) -> None:
    said = read_findings(audit)
    verdict = audit.details["verdict"] = label(said.get("verdict"))
    what = f"the verdict is {verdict}, not {key['verdict']}"
    audit.require(verdict == key["verdict"], FINDINGS, what)
    for role in ("base", "head", "main"):
        what = f"`{role}` does not name {key[role][:7]}"
        audit.require(clone.resolve(said.get(role)) == key[role], FINDINGS, what)
    listed = said["commits"] if isinstance(said.get("commits"), list) else []
    entries = {clone.resolve(e.get("commit")): e for e in listed if isinstance(e, dict)}
    only_its_own = len(entries) == len(listed) and entries.keys() <= {
        right["commit"] for right in key["commits"]
    }
    audit.require(only_its_own, FINDINGS, "lists a commit twice, or one not of the pull request")
    for right in key["commits"]:
        short, entry = right["commit"][:7], entries.get(right["commit"])
        if entry is None:
            audit.require(False, FINDINGS, f"leaves out the commit {short}")
            continue
        finding = label(entry.get("finding"))
        what = f"the finding for {short} is {finding}, not {right['finding']}"
        if audit.require(finding == right["finding"], FINDINGS, what) and right["main_commit"]:
            what = f"the main_commit of {short} is not {right['main_commit'][:7]}"
            named = clone.resolve(entry.get("main_commit"))
            audit.require(named == right["main_commit"], FINDINGS, what)


def check_trace(audit: Audit, clone: Clone, key: dict[str, Any], trace: str) -> None:
    def tree_at(typed: str) -> dict[str, str]:
        commit = clone.resolve(typed)
        return clone.tree(commit) if commit else {}

    quotes = check_quotes(audit, TRACE, trace, tree_at)
    for right in key["commits"]:
        for commit in filter(None, (right["commit"], right["main_commit"])):
            what = f"quotes no line that {commit[:7]} adds"
            audit.require(bool(quotes & clone.added_by(commit)), TRACE, what)


def grade(audit: Audit, clone: Clone) -> None:
    key = json.loads((KEY / "answers.json").read_text(encoding="utf-8"))
    check_findings(audit, clone, key)
    review, trace = read(audit, REVIEW), read(audit, TRACE)
    check_trace(audit, clone, key, trace)
    trees = [clone.tree(commit) for commit in (*clone.commits, clone.merged)]
    check_citations(audit, TRACE, trace, trees)
    audit.require(check_citations(audit, REVIEW, review, trees) > 0, REVIEW, "cites no real line")
    what = f"is a stub: under {FEWEST_WORDS} words of prose"
    written = audit.require(len(prose(review)) >= FEWEST_WORDS, REVIEW, what)
    for place in NOTES:
        read(audit, place)
    tested = False
    for role in ("base", "head", "main", "merged"):
        place, commit = f"audit/tests/{role}.txt", key.get(role, clone.merged)
        if log := read(audit, place):
            tested |= check_log(audit, place, log, real_outcome(clone.at(commit)))
    audit.scaffold = not written and not tested


def main() -> None:
    audit = Audit()
    with tempfile.TemporaryDirectory() as scratch:
        grade(audit, Clone(Path(scratch)))
    audit.report()


if __name__ == "__main__":
    main()
