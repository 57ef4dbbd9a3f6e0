"""Lets the examples' generators write finished work without starting LibreOffice."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from office_workbook import Cell, Workbook

# Left edge, distance of the baseline from the top, and size, all in points; then the text.
Line = tuple[float, float, float, str]


def evaluate(book: Workbook, cell: Cell, known: dict[Cell, float]) -> float:
    """Computes the generators' own formulas, which are only arithmetic on cells."""

    def operand(match: re.Match[str]) -> str:
        other = Cell(match[1] or cell.sheet, match[2], int(match[3]))
        return f"({evaluate(book, other, known)!r})"

    if cell not in known:
        formula = str(book.cells[cell]).lstrip("=").replace("^", "**")
        known[cell] = float(eval(re.sub(r"(?:(\w+)!)?([A-Z])(\d+)", operand, formula), {}))
    return known[cell]


def write_pdf(path: Path, width: int, height: int, pages: list[list[Line]]) -> None:
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for lines in pages:
        stream = ""
        for left, top, size, text in lines:
            escaped = re.sub(r"([\\()])", r"\\\1", text)
            stream += f"BT /F {size} Tf {left} {height - top} Td ({escaped}) Tj ET\n"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {width} {height}] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n"
    path.write_bytes(f"{body}{table}{trailer}%%EOF\n".encode("cp1252"))


def commit_and_tag() -> None:
    git = ["git", "-c", "user.name=Example", "-c", "user.email=example@example.invalid"]
    for step in ("init -q", "add -A", "commit -q -m Deliver", "tag -a final -m Final"):
        subprocess.run([*git, *step.split()], check=True, stdout=subprocess.DEVNULL)
