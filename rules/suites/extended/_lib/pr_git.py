"""Runs git on a fixture or an example, free of the machine's settings and its clock."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{
        f"GIT_{role}_{name}": value
        for role in ("AUTHOR", "COMMITTER")
        for name, value in [("NAME", "Audit"), ("EMAIL", "a@example.invalid"), ("DATE", "@0 +0000")]
    },
}


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, input=stdin, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise RuntimeError(f"git {' '.join(arguments)}: {done.stdout}{done.stderr}")
    return done.stdout


def commit_and_tag(folder: Path, annotated: bool) -> None:
    git(folder, "init", "-q", "--template=")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Audit")
    git(folder, "tag", *(["-am", "Finished"] if annotated else []), "v1")
