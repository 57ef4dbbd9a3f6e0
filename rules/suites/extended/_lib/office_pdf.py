"""Reads a PDF's text, word boxes and type sizes through poppler."""

from __future__ import annotations

import html
import re
import resource
import subprocess
import tempfile
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from office_files import MAX_BYTES, Unreadable, require_file

# One more than any task allows, so that too many still shows.
LAST_PAGE = "26"
# pdftohtml rounds sizes to whole units, so ask for thirds of a point.
ZOOM = 3
BOX = re.compile(r'<word xMin="(\S+)" yMin="(\S+)" xMax="(\S+)" yMax="(\S+)">(.*?)</word>')


@dataclass
class Word:
    text: str
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class Page:
    width: float
    height: float
    words: list[Word]
    sizes: list[tuple[float, str]] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def _bound() -> None:
    resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def _poppler(path: Path, command: list[str], *after: str) -> str:
    require_file(path)
    with tempfile.TemporaryFile() as out:
        line = [*command, "-q", "-l", LAST_PAGE, "-enc", "UTF-8", str(path), *after]
        if subprocess.run(line, stdout=out, preexec_fn=_bound).returncode:
            raise Unreadable(path, "is not a readable PDF")
        out.seek(0)
        return unicodedata.normalize("NFKC", out.read().decode("utf-8", "replace"))


def page_texts(path: Path, order: str = "-raw") -> list[str]:
    """`-raw` keeps a paragraph together in columns; `-layout` keeps a table's row together."""
    return _poppler(path, ["pdftotext", order], "-").split("\f")[:-1] or [""]


def page_layouts(path: Path) -> list[Page]:
    pages = []
    boxes = _poppler(path, ["pdftotext", "-bbox"], "-")
    for width, height, body in re.findall(
        r'(?s)<page width="(\S+)" height="(\S+)">(.*?)</p', boxes
    ):
        words = [Word(html.unescape(box[4]), *map(float, box[:4])) for box in BOX.findall(body)]
        pages.append(Page(float(width), float(height), words))
    runs = _poppler(path, ["pdftohtml", "-xml", "-i", "-stdout", "-nodrm", "-zoom", str(ZOOM)])
    sizes = dict(re.findall(r'<fontspec id="(\d+)" size="(-?\d+)"', runs))
    for page, body in zip(pages, runs.split("<page ")[1:]):
        for font, run in re.findall(r'<text [^>]*font="(\d+)">(.*?)</text>', body):
            text = html.unescape(re.sub(r"<[^>]*>", "", run)).strip()
            page.sizes.append((int(sizes[font]) / ZOOM, text))
    return pages
