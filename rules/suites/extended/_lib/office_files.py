"""Guards for reading files that a model wrote: bounded, and with a reason when they can't be."""

from __future__ import annotations

import zipfile
from pathlib import Path

MAX_BYTES = 50_000_000


class Unreadable(Exception):
    """The work's fault, as opposed to the machine's: a defect, and never a crash."""

    def __init__(self, path: Path, why: str) -> None:
        super().__init__(why)
        self.place = path.name


def require_file(path: Path) -> None:
    if not path.is_file():
        raise Unreadable(path, "is missing")
    if path.stat().st_size > MAX_BYTES:
        raise Unreadable(path, "is larger than 50 MB")


def require_package(path: Path) -> None:
    require_file(path)
    try:
        with zipfile.ZipFile(path) as package:
            unpacked = sum(part.file_size for part in package.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise Unreadable(path, "is not an Office file") from error
    if unpacked > MAX_BYTES:
        raise Unreadable(path, "unpacks to more than 50 MB")
