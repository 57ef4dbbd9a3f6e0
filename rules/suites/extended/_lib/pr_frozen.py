"""Writes a generator's output into its task, or checks that the task still holds it."""

from __future__ import annotations

import argparse
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path


def write_tree(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def freeze(task: Path, generate: Callable[[], Mapping[str, str | bytes]]) -> None:
    """The generator owns the whole of mounts/, and key/answers.json."""
    parser = argparse.ArgumentParser(description=f"Generates the fixture of {task.name}.")
    parser.add_argument("--check", action="store_true", help="fail if the frozen output differs")
    check = parser.parse_args().check
    made = generate()
    if not check:
        shutil.rmtree(task / "mounts", ignore_errors=True)
        write_tree(task, made)
        return
    paths = [*(task / "mounts").rglob("*"), task / "key/answers.json"]
    kept = {str(path.relative_to(task)): path.read_bytes() for path in paths if path.is_file()}
    wanted = {name: body.encode() if isinstance(body, str) else body for name, body in made.items()}
    if differing := sorted(name for name in {*kept, *wanted} if kept.get(name) != wanted.get(name)):
        sys.exit(f"these differ from what the generator makes: {', '.join(differing)}")
