"""The campaigns that the pages under test are made from, built by the real binary."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import stand_ins
from stand_ins import call

ROOT = Path(__file__).parents[2]
MMBT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/mmbt"

# It leaves a script, a comment, an attribute and an element, if anything lets it.
HOSTILE = (
    "</script></title><!--<script>'\"><img src=pwned onerror=window.pwned=1>"
    "<script>window.pwned=1</script>&amp;${window.pwned=1}"
)
# A name holds no slash or colon.
HOSTILE_NAME = "\"'><img src=pwned onerror=window.pwned=1> #?%41&+é"


class Project:
    def __init__(self, root):
        self.root = root
        self.benchmarks = root / "benchmarks"

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        (self.root / path).write_text(text, encoding="utf-8")

    def task(self, name, prompt, checks):
        self.write(f"rules/suites/own/{name}/prompt.md", prompt)
        self.write(f"rules/suites/own/{name}/grade.yaml", {"checks": checks})

    def pipeline(self, name, url, **rest):
        serve = {"engine": "endpoint", "urls": [f"{url}/v1"]}
        base = {"model": {"name": "stand-in"}, "serve": serve, "warmup": ["chat"]}
        self.write(f"pipelines/{name}.yaml", {**base, "sampling": {"seed": 0}, **rest})

    def imported(self, name, tasks, n, verdicts, source=None, **rest):
        """`verdicts(task, replicate)` gives the raw verdict, the corrected one and the finish."""
        table = io.StringIO()
        rows = [(task, at, *verdicts(task, at)) for task in tasks for at in range(1, n + 1)]
        header = ("family", "replicate", "raw_verdict", "corrected_verdict", "finish_reason")
        csv.writer(table).writerows([header, *rows])
        self.write(f"tables/{name}.csv", table.getvalue())
        cells = {"suite": "own", "cells": f"tables/{name}.csv", "cohorts": [n], **(source or {})}
        self.write(f"pipelines/{name}.yaml", {"model": {"name": name}, "import": cells, **rest})

    def mmbt(self, *arguments):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.root / "home")}
        ran = subprocess.run(
            [MMBT, *arguments],
            cwd=self.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stderr

    def scorecard(self, name):
        return json.loads((self.benchmarks / name / "scorecard.json").read_text())


def script_of_demo(prompt, seed):
    if prompt == "Name the sky's colour.":
        answer = {1: "blue", 2: "navy", 3: "green"}[seed]
        return [
            {"reasoning_content": "Look up.", **call("bash", command="cat hint.txt; rm old.txt")},
            call("write_file", path="answer.txt", content=answer),
            call("done", summary=f"I said {answer}"),
        ]
    return [
        {
            "content": f"said {HOSTILE}\u202e",
            "reasoning_content": f"thought {HOSTILE}",
            **call("write_file", path=HOSTILE_NAME, content=f"wrote {HOSTILE}"),
        },
        call("read_file", path=HOSTILE_NAME),
        call(HOSTILE_NAME, **{HOSTILE: HOSTILE, "__proto__": {"x": 1}}),
        call("done", summary=HOSTILE),
    ]


def build_demo(project, url):
    """Its three replicates pass, pass once corrected, and fail. Three more are pending."""
    project.task("sky", "Name the sky's colour.", [{"file": "answer.txt", "contains": "blue"}])
    for name, text in [("hint.txt", "like the sea"), ("old.txt", "gone soon")]:
        project.write(f"rules/suites/own/sky/input/{name}", text)
    correction = {"task": "own/sky", "reason": "Navy is a blue."}
    project.write("rules/corrections/shades/correction.yaml", correction)
    checks = [{"run": "grep -E 'blue|navy' answer.txt"}]
    project.write("rules/corrections/shades/grade.yaml", {"checks": checks})
    suites = {"own": {"n": 6, "cohorts": [3, 6], "tasks": ["sky"]}}
    project.pipeline("demo", url, title="The demo", suites=suites, corrections=["shades"])
    project.mmbt("build", "demo", "--cohort", "3")


def build_hostile(project, url):
    name, task = HOSTILE_NAME, f"own/{HOSTILE_NAME}"
    said = {"verdict": "fail", "reasons": [f"graded {HOSTILE}"], "details": {HOSTILE: HOSTILE}}
    said["defects"] = [{"place": HOSTILE, "what": f"defect {HOSTILE}"}]
    project.task(name, f"asked {HOSTILE}", [{"grader": "cat $MMBT_KEY/said.json"}])
    project.write(f"rules/suites/{task}/key/said.json", said)
    project.write(f"rules/suites/{task}/rubric.md", HOSTILE)
    correction = {"task": task, "reason": f"corrected {HOSTILE}"}
    project.write(f"rules/corrections/{name}/correction.yaml", correction)
    checks = [{"file": name, "contains": HOSTILE}]
    project.write(f"rules/corrections/{name}/grade.yaml", {"checks": checks})
    claim = {"id": "a.claim", "text": "claimed <img src=pwned>", "evidence": ["scorecard.json"]}
    project.write("its-claims.yaml", {"claims": [{**claim, "caveats": [f"hedged {HOSTILE}"]}]})
    settings = {
        "title": f"titled {HOSTILE}",
        "notes": f"noted {HOSTILE}",
        "claims": "its-claims.yaml",
        "suites": {"own": {"n": 1, "tasks": [name]}},
        "corrections": [name],
    }
    project.pipeline(name, url, question="Why?", **settings)
    project.mmbt("freeze", name)
    project.mmbt("build", name)
    project.mmbt("invalidate", name, f"{task}/1", "--reason", f"excluded {HOSTILE}")
    project.pipeline(name, url, question=f"questioned {HOSTILE}", **settings)
    project.mmbt("amend", name, "--reason", f"amended {HOSTILE}")
    project.mmbt("build", name)
    reason = f"reviewed {HOSTILE}"
    project.mmbt("review", name, f"{task}/1", "--verdict", "fail", "--reason", reason)
    project.mmbt("build", name)


def build_imports(project):
    def verdicts(task, replicate):
        raw = "fail" if replicate % 7 == 0 or task == "task-03" else "pass"
        return raw, "pass" if task == "task-03" else raw, "done"

    project.imported("large", [f"task-{number:02}" for number in range(12)], 1000, verdicts)
    project.imported("tall", [f"task-{number:04}" for number in range(1200)], 1, verdicts)
    source = {"credit": f"credited {HOSTILE}"}
    project.imported("foreign", [HOSTILE_NAME], 2, lambda *_: ("fail", "pass", "done"), source)
    project.mmbt("build", "large", "tall", "foreign")


def build_comparison(project, url):
    """On six tasks, one arm passes every cell and the other, with another seed, none."""
    tasks = [f"{HOSTILE_NAME} {number}" for number in range(6)]
    for task in tasks:
        project.task(task, "Name the sky's colour.", [{"file": "answer.txt", "contains": "blue"}])
    for arm, seed in [("lucky", 0), (f"unlucky {HOSTILE_NAME}", 2)]:
        project.pipeline(
            arm, url, sampling={"seed": seed}, suites={"own": {"n": 1, "tasks": tasks}}
        )
    arms = ["lucky", f"unlucky {HOSTILE_NAME}"]
    words = {"title": f"compared {HOSTILE}", "question": f"questioned {HOSTILE}", "notes": HOSTILE}
    project.write("pipelines/versus.yaml", {**words, "compare": {"arms": arms}})
    project.mmbt("build", "versus")


def script_of_items(prompt, _seed):
    """An item's question tells the stand-in what to reply."""
    order, _, text = prompt.partition(" ")
    replies = {
        "say": {"content": text},
        "think": {"reasoning_content": f"thought {text}", "content": f"said {text}"},
        "cut": {"content": text, "finish_reason": "length"},
        "call": call(HOSTILE_NAME, city=text),
        "ramble": {"content": f"I begin. {'And so on. ' * 2000}It is {text}."},
    }
    return [replies[order]]


def build_datasets(project, url):
    """`sums` has data sets alone, and `mixed` has a task too."""

    def dataset(name, rows, **rest):
        columns = ("id", "question", "expected", "topic")
        table = [dict(zip(columns, row, strict=True)) for row in rows]
        project.write(f"rules/suites/{name}/table.json", table)
        templates = {"prompt": "{{ question }}", "answer": "{{ expected }}"}
        definition = {"data": "table.json", "id": "id", "group": "topic", **templates, **rest}
        project.write(f"rules/suites/{name}/dataset.yaml", definition)

    rows = [(f"sum-{at:04}", f"say {at}", at, f"topic {at % 2}") for at in range(1000)]
    rows += [
        ("odd/wrong", "say It is 5.", 4, "odd"),
        ("odd/mended", "say It is 7.", 6, "odd"),
        ("odd/silent", "say Who knows?", 1, "odd"),
        ("odd/cut", "cut First 1 and", 1, "odd"),
        ("odd/long", "ramble 9", 9, "odd"),
    ]
    dataset("sums", rows, score="number", title="Small sums", credit="Its authors", licence="CC0")
    correction = {"task": "sums", "reason": "It is 7 indeed.", "answers": {"odd/mended": "7"}}
    project.write("rules/corrections/seven/correction.yaml", correction)

    rows = [
        (f"named {HOSTILE}", f"think {HOSTILE}", f"expected {HOSTILE}", f"grouped {HOSTILE}"),
        ("__proto__", f"call {HOSTILE}", "1", "constructor"),
    ]
    dataset(HOSTILE_NAME, rows, score="exact", credit=f"credited {HOSTILE}")
    project.pipeline("sums", url, suites={"sums": {}}, corrections=["seven"])
    project.task("talk", "say Hello.", [{"file": "answer.txt"}])
    dataset("few", [("one", "say 1", 1, "small")], score="number")
    suites = {"few": {}, HOSTILE_NAME: {"n": 2}, "own": {"n": 1, "tasks": ["talk"]}}
    project.pipeline("mixed", url, suites=suites)
    project.mmbt("build", "sums", "mixed")


def build_all(root):
    project = Project(root)
    server, url = stand_ins.model(script_of_demo)
    build_demo(project, url)
    build_hostile(project, url)
    build_comparison(project, url)
    server.shutdown()
    server, url = stand_ins.model(script_of_items)
    build_datasets(project, url)
    server.shutdown()
    build_imports(project)
    return project


def build_long(root):
    """One cell, with a transcript of over 100 MB in two long replies."""

    def numbered(word):
        return "".join(f"{word} {number:06} é {'x' * 980}\n" for number in range(50_500))

    replies = [
        {"content": numbered("first"), **call("write_file", path="a.txt", content="a")},
        {"content": numbered("second") + "the last words"},
    ]
    project = Project(root)
    server, url = stand_ins.model(lambda *_: replies)
    project.task("talk", "Talk at length.", [{"file": "a.txt"}])
    project.pipeline("long", url, suites={"own": {"n": 1}})
    project.mmbt("build")
    server.shutdown()
    return project
