"""Source trees held in memory, so that graders never touch a model's files twice."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from verdict import INPUT, Verdict

Tree = dict[str, bytes]
"""File contents by relative path."""

MAX_FILES = 2000
MAX_BYTES = 20_000_000
MAX_PATH_BYTES = 1000
GENERATED_FOLDERS = {"__pycache__", "build", "dist"}
GENERATED_ENDINGS = (".pyc", ".pyo", ".orig", ".rej", ".bak", "~", ".egg-info")


class TooLarge(Exception):
    """A tree is beyond what any answer needs."""


def is_generated(name: str) -> bool:
    return name.startswith(".") or name in GENERATED_FOLDERS or name.endswith(GENERATED_ENDINGS)


def read_tree(root: Path, folder: str = ".") -> Tree:
    """The regular files under root/folder, without caches, backups and virtual environments."""
    tree: Tree = {}
    room = MAX_BYTES
    pending = [Path(folder)]
    while pending:
        path = pending.pop()
        full = root / path
        if len(os.fsencode(path)) > MAX_PATH_BYTES:
            raise TooLarge(f"{folder}/ has a path longer than {MAX_PATH_BYTES} bytes")
        # What cannot be read counts as missing, and the checks that need it say so.
        with contextlib.suppress(OSError):
            if full.is_file():
                with full.open("rb") as file:
                    content = tree[path.as_posix()] = file.read(room + 1)
                room -= len(content)
            elif not full.is_symlink() and not (full / "pyvenv.cfg").exists():
                pending += [path / name for name in os.listdir(full) if not is_generated(name)]
        if room < 0 or len(tree) > MAX_FILES:
            raise TooLarge(f"{folder}/ holds over {MAX_FILES} files or {MAX_BYTES} bytes")
    return dict(sorted(tree.items()))


def read_answer(verdict: Verdict, folder: str = ".") -> Tree:
    """A folder of the model's workspace; empty, and a reason to fail, if it is too large."""
    try:
        return read_tree(Path.cwd(), folder)
    except TooLarge as error:
        verdict.require(False, str(error))
        return {}


def read_input(folder: str = ".") -> Tree:
    return read_tree(INPUT, folder)


def is_under(path: str, *places: str) -> bool:
    return any(path == place or path.startswith(place + "/") for place in places)


def only(tree: Tree, *places: str) -> Tree:
    return {path: content for path, content in tree.items() if is_under(path, *places)}


def without(tree: Tree, *places: str) -> Tree:
    return {path: content for path, content in tree.items() if not is_under(path, *places)}


def require_unchanged(verdict: Verdict, before: Tree, after: Tree) -> None:
    for path in sorted(before.keys() | after.keys()):
        change = "added" if path not in before else "removed" if path not in after else "edited"
        verdict.require(before.get(path) == after.get(path), f"{path} may not be {change}")


@contextlib.contextmanager
def on_disk(tree: Tree) -> Iterator[Path]:
    """Writes a tree to a new folder, whose parent is free for scratch files."""
    scratch = Path(tempfile.mkdtemp())
    try:
        root = scratch / "project"
        root.mkdir()
        for path, content in tree.items():
            # Merged trees can have a file where another has a folder. The first one stays.
            with contextlib.suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
        yield root
    finally:
        with contextlib.suppress(RecursionError):
            shutil.rmtree(scratch, ignore_errors=True)
