"""Reads Markdown of any style into statements: sentences, headings and table cells."""

from __future__ import annotations

import html
import re
import unicodedata
from dataclasses import dataclass

HEADING = re.compile(r"(#{1,6}) ?([^\d#].*|(?<= ).+)")
BOLD_LINE = re.compile(r"(?:\d+[.)] )?(\*\*|__)[^*]+\1:?")
BULLET = re.compile(r"(?:[-*+•·▪◦]|\(?\d{1,2}[.)]) (?:\[[ xX]\] )?(.*)")
NUMBERED = re.compile(r"[|( *#]*(?:Q|Question )?(\d\d?)\**(?:[.):]\**(?: |$)| ?\|)")
FIELD = re.compile(r"\*\*|__|[A-Z][\w /()-]{0,30}: ")
RULE = re.compile(r"(?:[-=*_] ?){3,}|(?:```|~~~)\w*")
UNDERLINE = re.compile(r"={3,}|-{3,}")
TABLE_RULE = re.compile(r"[-|:+= ]{3,}")
SENTENCE_END = re.compile(r"(?<=[.!?])[\"')\]]? (?=[\"'(\[~$€£]?[A-Z\d])|; ")
ABBREVIATION = re.compile(
    r"\b(?:vs|approx|ca?|est|e\.g|i\.e|cf|no|mrs?|ms|dr|incl|excl|prev|orig"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|[a-z])\.$",
    re.IGNORECASE,
)
TAG = re.compile(r"</?(?:[biup]|h\d|[ou]l|li|em|strong|su[bp]|t[dhr]|table|thead|tbody)>")
PUNCTUATION = str.maketrans("‘’“”‐‑‒−", "''\"\"----")
BOLD_LEVEL = 7
LEAD_IN_WORDS = 25


@dataclass(frozen=True)
class Statement:
    """`labels` is what a reader takes in with it: headings, lead-ins, parent bullets, its row."""

    text: str
    labels: tuple[str, ...]
    section: int
    block: int  # its paragraph, bullet or table row
    column: str = ""
    number: int | None = None  # of its list item or table row, which may answer a numbered question


def visible(markdown: str) -> str:
    """Drops what a reader would not see or would see struck out, and evens out characters."""
    text = re.sub(r"<!--.*?(?:-->|\Z)", "", markdown, flags=re.DOTALL)
    text = re.sub(r"~~[^~\n]{1,200}~~|<(del|s)>[^<]{1,200}</\1>", "", text)
    text = re.sub(r"\s{0,40}</t[dh]>\s{0,40}", " | ", text)
    text = re.sub(r"\s{0,40}<tr\b[^<>]{0,200}>\s*", "\n| ", text)
    text = re.sub(r"<h([1-6])>", lambda tag: "\n" + "#" * int(tag[1]) + " ", text)
    text = text.replace("<li>", "\n- ")
    text = re.sub(r"<br ?/?>", "; ", text)
    text = TAG.sub("", text)
    text = html.unescape(re.sub(r"&#\d{8,}", "", text)).replace("½", ".5")
    text = unicodedata.normalize("NFKC", text).translate(PUNCTUATION)
    return re.sub(r"\\([$%*_.#~()-])", r"\1", text)


def plain(text: str) -> str:
    """Strips emphasis and code marks; a link keeps its address."""
    text = re.sub(r"\[([^\[\]]{1,200})\]\(([^()]{1,200})\)", r"\1 (\2)", text)
    return " ".join(re.sub(r"[*`]|(?<![^\W_])_|_(?![^\W_])", "", text).split())


def sentences(text: str) -> list[str]:
    found = []
    start = 0
    for end in SENTENCE_END.finditer(text):
        if not ABBREVIATION.search(text, max(0, end.start() - 8), end.start()):
            found.append(text[start : end.start()])
            start = end.end()
    return [sentence for sentence in [*found, text[start:]] if re.search(r"\w", sentence)]


def statements(markdown: str) -> list[Statement]:
    reader = _Reader()
    lines = visible(markdown).expandtabs(4).splitlines()
    for line, following in zip(lines, [*lines[1:], ""]):
        reader.read(re.sub(r"^(?: {0,3}> ?)+", "", line), following.strip())
    reader.end_block()
    return reader.found


def _number(line: str) -> int | None:
    found = NUMBERED.match(line)
    return int(found[1]) if found else None


class _Reader:
    def __init__(self) -> None:
        self.found: list[Statement] = []
        self.headings: list[tuple[int, str]] = []
        self.bullets: list[tuple[int, str]] = []  # indent and text, outermost first
        self.lead_in = ""
        self.columns: list[str] = []
        self.lines: list[str] = []
        self.indent: int | None = None  # of the bullet being read; None in a paragraph
        self.number: int | None = None
        self.section = 0
        self.block = 0

    def read(self, raw: str, following: str) -> None:
        line = " ".join(raw.split())
        indent = len(raw) - len(raw.lstrip())
        if not line or RULE.fullmatch(line):
            self.end_block()
        elif TABLE_RULE.fullmatch(line):
            pass
        elif line.startswith("|") or ("|" in line and (self.columns or self.rules(following))):
            self.row(line)
        elif heading := HEADING.fullmatch(line):
            self.heading(len(heading[1]), heading[2])
        elif BOLD_LINE.fullmatch(line):
            self.heading(BOLD_LEVEL, line)
        elif bullet := BULLET.fullmatch(line):
            self.end_block()
            self.indent, self.lines = indent, [bullet[1]]
            self.number = _number(line) or _number(bullet[1])
        elif not self.lines and UNDERLINE.fullmatch(following):
            self.heading(1 if "=" in following else 2, line)
        elif self.lines and not FIELD.match(line):
            self.lines[-1] += " " + line
        else:
            if not self.lines and indent and self.bullets:
                self.indent = indent
            self.number = self.number or _number(line)
            self.lines.append(line)
        if "|" not in line and not TABLE_RULE.fullmatch(line):
            self.columns = []

    @staticmethod
    def rules(line: str) -> bool:
        return "|" in line and TABLE_RULE.fullmatch(line) is not None

    def add(self, text: str, *labels: str, column: str = "") -> None:
        above = [title for _, title in self.headings]
        kept = tuple(label for label in [*above, *labels] if label)
        number = self.number or (_number(above[-1]) if above else None)
        for sentence in sentences(text):
            self.found.append(Statement(sentence, kept, self.section, self.block, column, number))

    def heading(self, level: int, title: str) -> None:
        self.end_block()
        self.section += 1
        self.headings = [outer for outer in self.headings if outer[0] < level]
        self.bullets, self.lead_in = [], ""
        self.add(plain(title))
        self.block += 1
        self.headings.append((level, plain(title)))

    def row(self, line: str) -> None:
        self.end_block()
        cells = [plain(cell) for cell in line.strip("|").split("|")]
        columns = self.columns + [""] * len(cells)
        row = " | ".join(cells)
        self.number = _number(line)
        for cell, column in zip(cells, columns):
            self.add(cell, self.lead_in, row, column, column=column)
        self.block += 1
        self.number = None
        self.columns = self.columns or cells

    def end_block(self) -> None:
        if not self.lines:
            return
        lines = [plain(line) for line in self.lines]
        if self.indent is None:
            paragraph = " ".join(lines)
            introduces = paragraph.endswith(":") or len(paragraph.split()) <= LEAD_IN_WORDS
            self.bullets, self.lead_in = [], paragraph if introduces else ""
            labels = []
        else:
            self.bullets = [outer for outer in self.bullets if outer[0] < self.indent]
            labels = [self.lead_in, *(text for _, text in self.bullets)]
            self.bullets.append((self.indent, " ".join(lines)))
        for line in lines:
            self.add(line, *labels)
        self.block += 1
        self.lines, self.indent, self.number = [], None, None
