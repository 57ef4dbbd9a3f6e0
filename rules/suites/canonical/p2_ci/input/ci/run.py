"""Runs CI: python3 ci/run.py [STAGE...]"""

import configparser
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import archive
import lint

ROOT = Path(__file__).resolve().parent.parent
ARCHIVE = ROOT / "dist" / "proofbox.pyz"
EXAMPLE = re.compile(r"^    \$ proofbox (.*)\n((?:    .*\n)*)", re.MULTILINE)


def run_lint(config):
    return lint.check_project(ROOT, config["lint"])


def run_build(config):
    return archive.build(ROOT, config, ARCHIVE)


def run_test(config):
    environment = dict(os.environ, PYTHONPATH=str(ARCHIVE))
    command = [sys.executable, "-B", "-m", "unittest", "discover", "-s", "tests", "-t", "."]
    status = subprocess.run(command, cwd=ROOT, env=environment).returncode
    return ["the tests failed"] if status else []


def run_docs(config):
    problems = []
    for arguments, shown in EXAMPLE.findall((ROOT / "README.md").read_text(encoding="utf-8")):
        command = [sys.executable, "-I", str(ARCHIVE), *shlex.split(arguments)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if done.returncode or done.stdout != textwrap.dedent(shown):
            output = done.stdout + done.stderr
            problems.append(f"`proofbox {arguments}` is not as in README.md. It gave:\n{output}")
    return problems


STAGES = {"lint": run_lint, "build": run_build, "test": run_test, "docs": run_docs}


def main(names):
    if not set(names) <= set(STAGES):
        print("The stages are:", ", ".join(STAGES))
        return 2
    config = configparser.ConfigParser()
    config.read(ROOT / "project.cfg", encoding="utf-8")
    for name in names or STAGES:
        print(f"== {name}", flush=True)
        problems = STAGES[name](config)
        if problems:
            print("\n".join(problems))
            print(f"CI is RED at the {name} stage.")
            return 1
    print("CI is green.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
