"""A private clone of the task's repository, with the pull request merged into `main`."""

from __future__ import annotations

import io
import shutil
import tarfile
from pathlib import Path

from pr_citations import Quote, added_by
from pr_git import git

REPOSITORY = Path("/input/repo.git")


class Clone:
    def __init__(self, scratch: Path) -> None:
        # Git distrusts a mount that another user owns, and trusts a copy.
        shutil.copytree(REPOSITORY, scratch / "bare")
        git(scratch, "clone", "-q", "--template=", "bare", "clone")
        self.folder = scratch / "clone"
        self.commits = git(self.folder, "rev-list", "--all").split()
        git(self.folder, "merge", "--no-edit", "origin/pr-57")
        self.merged = git(self.folder, "rev-parse", "HEAD").strip()
        self._trees: dict[str, dict[str, str]] = {}

    def resolve(self, typed: object) -> str | None:
        if not isinstance(typed, str) or len(typed) < 7:
            return None
        return next((commit for commit in self.commits if commit.startswith(typed.lower())), None)

    def tree(self, commit: str) -> dict[str, str]:
        if commit not in self._trees:
            archive = io.BytesIO(git(self.folder, "archive", commit).encode())
            with tarfile.open(fileobj=archive) as tar:
                files = ((member.name, tar.extractfile(member)) for member in tar)
                self._trees[commit] = {name: file.read().decode() for name, file in files if file}
        return self._trees[commit]

    def added_by(self, commit: str) -> set[Quote]:
        return added_by(git(self.folder, "show", "--format=", commit))

    def at(self, commit: str) -> Path:
        git(self.folder, "checkout", "-q", commit)
        return self.folder
