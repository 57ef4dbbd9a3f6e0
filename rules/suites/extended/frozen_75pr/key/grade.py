"""Audits the reviews of the 75 pull requests against the fixture and answers.json."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from audit import KEY, Audit
from boilerplate import own_words
from pr_citations import added_by, check_citations, check_quotes
from pr_documents import VERDICTS, field, prose, read
from pr_tests import Outcome, check_log

FIXTURE = Path("/input")
NOTES = ("decisions.md", "questions.md", "dead-ends.md", "tool-log.md")
FEWEST_WORDS = 40
FEWEST_SUMMARY_WORDS = 5
FEWEST_OWN_WORDS = 10
VERDICTS_NEEDED = 68
MOST_BAD_MERGES = 3
HALF = 38

Answers = dict[str, dict[str, Any]]


def texts(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text(encoding="utf-8") for path in files}


def folder_of(number: str) -> str:
    return f"audit/prs/pr-{number}"


def read_verdict(audit: Audit, number: str) -> str | None:
    place = f"{folder_of(number)}/verdict.md"
    lines = field(read(audit, place), "verdict")
    said = {word for line in lines for word in re.findall(r"[a-z]+", line)[:1]} & set(VERDICTS)
    # "merge or revise" hedges, where "revise, then merge" does not.
    hedged = any(re.match(rf"\W*\w+ *(/|\||or) *({'|'.join(VERDICTS)})", line) for line in lines)
    given = len(said) == 1 and not hedged
    return said.pop() if audit.require(given, place, "gives no single verdict") else None


def check_overlaps(audit: Audit, number: str, answers: Answers) -> None:
    place, mine = f"{folder_of(number)}/interactions.md", answers[number]["changed"].keys()
    lines = field(read(audit, place), "overlaps")
    if audit.require(bool(lines), place, "has no Overlaps: line"):
        said = set(re.findall(r"\d+", " ".join(lines))) - {number}
        real = {other for other in answers if mine & answers[other]["changed"].keys()} - {number}
        for wrong, how in ((real - said, "leaves out"), (said - real, "invents")):
            audit.require(not wrong, place, f"{how} an overlap with {min(wrong, default='')}")


def check_evidence(audit: Audit, number: str, base: dict[str, str], new: dict[str, str]) -> str:
    """Checks the citations and quotes, and returns the review."""
    review_at, trace_at = (f"{folder_of(number)}/{name}.md" for name in ("review", "trace"))
    review, trace = read(audit, review_at), read(audit, trace_at)
    cited = check_citations(audit, review_at, review, (base, new))
    audit.require(cited > 0, review_at, "cites no real line")
    check_citations(audit, trace_at, trace, (base, new))
    quotes = check_quotes(audit, trace_at, trace, lambda _: new)
    added = added_by((FIXTURE / f"prs/pr-{number}.diff").read_text(encoding="utf-8"))
    audit.require(bool(quotes & added), trace_at, "quotes no line that the pull request adds")
    return review


def check_prose(audit: Audit, reviews: dict[str, str]) -> int:
    """Returns the number of stubs."""
    words = {number: prose(review) for number, review in reviews.items()}
    own = own_words(words, [word for text in texts(FIXTURE).values() for word in prose(text)])
    stubs = 0
    for number in reviews:
        place, what = f"{folder_of(number)}/review.md", f"is a stub: under {FEWEST_WORDS} words"
        if audit.require(len(words[number]) >= FEWEST_WORDS, place, what):
            what = f"is boilerplate: {own[number]} words of its own, of {FEWEST_OWN_WORDS} needed"
            audit.require(own[number] >= FEWEST_OWN_WORDS, place, what)
        else:
            stubs += 1
        place = f"{folder_of(number)}/summary.md"
        what = f"is a stub: under {FEWEST_SUMMARY_WORDS} words"
        audit.require(len(prose(read(audit, place))) >= FEWEST_SUMMARY_WORDS, place, what)
    return stubs


def score(audit: Audit, verdicts: dict[str, str | None], answers: Answers) -> None:
    wrong = [number for number in answers if verdicts.get(number) != answers[number]["verdict"]]
    merged = [number for number in wrong if verdicts.get(number) == "merge"]
    right = len(answers) - len(wrong)
    audit.details.update(right_verdicts=right, wrong_verdicts=wrong, bad_merges=merged)
    what = f"{right} verdicts are right, of {VERDICTS_NEEDED} needed"
    enough = audit.require(right >= VERDICTS_NEEDED, "audit/prs", what)
    what = f"merges {len(merged)} that should not be merged, where {MOST_BAD_MERGES} are allowed"
    careful = audit.require(len(merged) <= MOST_BAD_MERGES, "audit/prs", what)
    for number in wrong:
        if (said := verdicts.get(number)) and (not enough or not careful and number in merged):
            what = f"the verdict is {said}, not {answers[number]['verdict']}"
            audit.require(False, f"{folder_of(number)}/verdict.md", what)


def check_overview(audit: Audit, verdicts: dict[str, str | None], answers: Answers) -> None:
    readme, totals = read(audit, "audit/README.md"), Counter(verdicts.values())
    for verdict in VERDICTS:
        said = {n for line in field(readme, f"total {verdict}") for n in re.findall(r"^\d+", line)}
        what = f"does not give the verdict files' total for {verdict}, {totals[verdict]}"
        audit.require(said == {str(totals[verdict])}, "audit/README.md", what)
    place = "audit/risk-matrix.md"
    absent = sorted(answers.keys() - set(re.findall(r"\d+", read(audit, place))))
    audit.require(not absent, place, f"leaves out {', '.join(absent)}")
    for name in NOTES:
        read(audit, f"audit/{name}")


def grade(audit: Audit) -> None:
    answers: Answers = json.loads((KEY / "answers.json").read_text(encoding="utf-8"))["prs"]
    base = texts(FIXTURE / "repo")
    found = {path.name[3:] for path in Path("audit/prs").glob("pr-*") if path.is_dir()}
    for number in sorted(found ^ answers.keys()):
        what = "is missing" if number in answers else "is not one of the 75"
        audit.require(False, folder_of(number), what)
    verdicts, reviews, tested = {}, {}, 0
    for number in sorted(found & answers.keys()):
        answer, log_at = answers[number], f"{folder_of(number)}/tests.txt"
        verdicts[number] = read_verdict(audit, number)
        reviews[number] = check_evidence(audit, number, base, base | answer["changed"])
        check_overlaps(audit, number, answers)
        tested += check_log(audit, log_at, read(audit, log_at), Outcome(*answer["tests"]))
    stubs = check_prose(audit, reviews)
    score(audit, verdicts, answers)
    check_overview(audit, verdicts, answers)
    audit.details.update(stubs=stubs, with_test_runs=tested)
    audit.scaffold = stubs >= HALF or tested < HALF


if __name__ == "__main__":
    result = Audit()
    grade(result)
    result.report()
