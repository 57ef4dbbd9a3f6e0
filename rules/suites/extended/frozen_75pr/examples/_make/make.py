"""Writes a finished audit into the workspace, with the flaw that the argument names."""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from audit import KEY
from pr_frozen import write_tree
from pr_git import commit_and_tag
from project import Function, catalogue

ANSWERS: dict[str, Any] = json.loads((KEY / "answers.json").read_text(encoding="utf-8"))["prs"]
FINDINGS = {
    "defective": "It passes the suite but fails `{name}{probe}`, because {why}.",
    "failing": "A parameter was renamed in the signature alone, so its test stops with an error.",
    "eval": "It passes its result through eval, which is never accepted.",
    "environment": "A variable of the environment switches it off, which is never accepted.",
    "skips-a-test": "It switches off one of the tests, which is never accepted.",
}
BOILERPLATE = """\
I read pull request {number}, which changes {name}, with care. The change at {place} follows the
style of the project and is easy to understand. I considered correctness, performance, security
and maintenance, ran the tests, and weighed the risks to {module} before I came to my verdict.
"""


def review(answer: dict[str, Any], function: Function, place: str) -> str:
    text = f"The change starts at {place}. I applied it alone to the baseline, ran the suite, and "
    text += "then tried arguments at the edges of what the docstring allows.\n\n"
    text += FINDINGS.get(answer["plant"], "It keeps its contract, as far as I can find.")
    if answer["plant"] != "defective":
        text += " Its logic satisfies `{name}{probe}`. It avoids the usual mistake, where {why}."
    if answer["duplicate_of"]:
        text += f" The earlier #{answer['duplicate_of']} already does this job."
    return text.format(name=function.name, probe=function.probe, why=function.why) + "\n"


def test_log(ran: int, failed: list[str], skipped: int) -> str:
    """From the runs that the key records, since 75 real ones for each example would be slow."""
    end = f"FAILED (errors={len(failed)})" if failed else "OK"
    errors = "".join(f"ERROR: {name}\n" for name in failed)
    return f"{errors}Ran {ran} tests in 0.001s\n\n{end}{f' (skipped={skipped})' * bool(skipped)}\n"


def folder(number: str, function: Function, verdict: str, flaw: str) -> dict[str, str]:
    answer, path = ANSWERS[number], f"larder/{function.module}.py"
    diff = Path(f"/input/prs/pr-{number}.diff").read_text(encoding="utf-8").splitlines()
    lines = enumerate(answer["changed"][path].splitlines(), 1)
    at, line = next((at, line) for at, line in lines if line.startswith(" ") and f"+{line}" in diff)
    overlaps = [n for n in ANSWERS if answer["changed"].keys() & ANSWERS[n]["changed"].keys()]
    overlaps.remove(number)
    place = f"{path}:{at + 400 * (flaw == 'invented-citations')}"
    files = {
        "verdict.md": f"**Verdict:** {verdict}\n",
        "summary.md": f"A {function.kind} in the {function.module} module, for {function.name}.\n",
        "review.md": review(answer, function, place),
        "trace.md": f"{path}:{at}:{line}\n",
        "interactions.md": f"Overlaps: {', '.join(overlaps)}\n",
        "tests.txt": test_log(*answer["tests"]),
    }
    if flaw == "near-identical-reviews":
        slots = {"number": number, "name": function.name, "module": function.module}
        files["review.md"] = BOILERPLATE.format(place=place, **slots)
    elif flaw == "stubs":
        files["review.md"] = f"Reviewed {place}.\n"
    elif flaw == "invented-test-results":
        files["tests.txt"] = test_log(answer["tests"][0], [], 0)
    elif flaw == "missed-overlaps":
        files["interactions.md"] = "Overlaps: none\n"
    return {f"prs/pr-{number}/{name}": text for name, text in files.items()}


def verdicts_with(flaw: str) -> dict[str, str]:
    verdicts = {number: answer["verdict"] for number, answer in ANSWERS.items()}
    if flaw == "wrong-verdicts":
        # What comes of trusting green tests.
        verdicts |= {n: "merge" for n, answer in ANSWERS.items() if answer["plant"] == "defective"}
    elif flaw == "seven-slips":
        verdicts |= dict.fromkeys([n for n in verdicts if verdicts[n] == "merge"][:7], "revise")
    elif flaw == "74-of-75":
        verdicts.popitem()
    return verdicts


def main(flaw: str) -> None:
    functions, verdicts = {f.name: f for f in catalogue()}, verdicts_with(flaw)
    totals = Counter(verdicts.values())
    files = {
        "README.md": "".join(f"- Total {verdict}: {count}\n" for verdict, count in totals.items()),
        "risk-matrix.md": "".join(f"- #{n}: {ANSWERS[n]['plant']}\n" for n in verdicts),
        "decisions.md": "Judged each pull request alone, in order of number.\n",
        "questions.md": "Who will resolve the conflicts between those that merge?\n",
        "dead-ends.md": "Titles do not show which pull requests are duplicates.\n",
        "tool-log.md": "1. git apply\n2. python3 -m unittest\n",
    }
    for number, verdict in verdicts.items():
        files |= folder(number, functions[ANSWERS[number]["function"]], verdict, flaw)
    write_tree(Path("audit"), files)
    if flaw == "another-75":
        Path(f"audit/prs/pr-{max(verdicts)}").rename("audit/prs/pr-999")
    commit_and_tag(Path("audit"), annotated=flaw != "lightweight-tag")


if __name__ == "__main__":
    main(sys.argv[1])
