"""Makes the repository from data/history.toml, and proves the key by running its code."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib

TASK = Path(__file__).resolve().parents[1]
sys.path.append(str(TASK.parent / "_lib"))

from pack import Repository  # noqa: E402
from pr_frozen import freeze, write_tree  # noqa: E402
from pr_git import git  # noqa: E402

FIRST_COMMIT_AT = 1_740_000_000
BETWEEN_COMMITS = 200_000
PROBE = """
from pigeonpost import backoff, outbox, policy, settings, status
chosen = settings.load()
reply = {"status": 429, "headers": {"Retry-After": "120"}}
box = outbox.Outbox()
for due in (3, 9, 1, 2):
    box.put(outbox.Letter("a", due))
print(
    backoff.delay(1, chosen) == chosen["first_wait"],
    policy.next_wait(reply, 1, chosen) >= 120 * chosen["first_wait"],
    [letter.due for letter in box.take_due(3)] == [1, 2, 3],
    status.is_transient(408),
)
"""


def prove(repository: dict[str, str | bytes], base: str) -> None:
    """Whether the aim of each of the pull request's commits is met, in four places."""
    expected = {
        base: "False False True False",
        "origin/pr-57": "True True True True",
        "origin/main": "True False True False",
        "main": "True False True True",
    }
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch, "bare"), repository)
        git(Path(scratch, "bare"), "fsck", "--strict")
        git(Path(scratch), "clone", "-q", "bare", "clone")
        clone = Path(scratch, "clone")
        git(clone, "merge", "--no-edit", "origin/pr-57")
        for revision, aims in expected.items():
            git(clone, "checkout", "-q", revision)
            met = subprocess.check_output([sys.executable, "-Bc", PROBE], cwd=clone, text=True)
            assert met.strip() == aims, (revision, met)


def generate() -> dict[str, str | bytes]:
    commits = tomllib.loads((TASK / "key/data/history.toml").read_text("utf-8"))["commit"]
    repository, base = Repository(), ""
    tips = {"main": ""}
    trees: dict[str, dict[str, str]] = {"main": {}}
    named = {}
    for number, commit in enumerate(commits):
        branch = commit.get("branch", "main")
        if branch not in tips:
            base = tips[branch] = tips["main"]
            trees[branch] = dict(trees["main"])
        tree = trees[branch]
        for path, old, new in commit["edits"]:
            assert not old or tree[path].count(old) == 1, (path, old)
            tree[path] = tree[path].replace(old, new) if old else tree.get(path, "") + new
        when = FIRST_COMMIT_AT + number * BETWEEN_COMMITS
        tips[branch] = repository.commit(tree, tips[branch], commit["by"], when, commit["text"])
        named[commit["text"]] = tips[branch]
    files = repository.files(tips)
    prove(files, base)
    answers = {
        "labels": "model-labelled, and proved by generate.py",
        "verdict": "revise",
        "base": base,
        "head": tips["pr-57"],
        "main": tips["main"],
        "commits": [
            {
                "commit": named[commit["text"]],
                "finding": commit["finding"],
                "main_commit": named.get(commit.get("main_commit")),
                "why": commit["why"],
            }
            for commit in commits
            if "finding" in commit
        ],
    }
    return {
        **{f"mounts/input/repo.git/{path}": body for path, body in files.items()},
        "mounts/input/pr-57.md": (TASK / "key/data/pr-57.md").read_bytes(),
        "key/answers.json": json.dumps(answers, indent=2) + "\n",
    }


if __name__ == "__main__":
    freeze(TASK, generate)
