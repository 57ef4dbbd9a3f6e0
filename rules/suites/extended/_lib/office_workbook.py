"""Reads a workbook's cells, and finds them by the labels in column A and the heads in row 1."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

import openpyxl
from office_files import Unreadable, require_package
from openpyxl.utils import get_column_letter

MAX_ROWS, MAX_COLUMNS = 1000, 100
CASES = ("Bear", "Base", "Bull")


@dataclass(frozen=True)
class Cell:
    sheet: str
    column: str
    row: int

    def __str__(self) -> str:
        return f"{self.sheet}!{self.column}{self.row}"


def plain(text: object) -> str:
    return " ".join(str(text).lower().split())


class Workbook:
    """Holds each cell's stored value or, with `formulas`, its formula where it has one."""

    def __init__(self, path: Path, formulas: bool = False) -> None:
        require_package(path)
        self.cells: dict[Cell, object] = {}
        self.errors: list[Cell] = []
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._read(path, formulas)
        except Exception as error:  # openpyxl has no one type for a damaged file.
            raise Unreadable(path, "is not a readable workbook") from error

    def _read(self, path: Path, formulas: bool) -> None:
        book = openpyxl.load_workbook(path, read_only=True, data_only=not formulas)
        for sheet in book.worksheets:
            rows = sheet.iter_rows(min_row=1, max_row=MAX_ROWS, min_col=1, max_col=MAX_COLUMNS)
            for row, cells in enumerate(rows, 1):
                for column, found in enumerate(cells, 1):
                    if found.value is not None:
                        cell = Cell(sheet.title, get_column_letter(column), row)
                        self.cells[cell] = found.value
                        if found.data_type == "e":
                            self.errors.append(cell)
        book.close()

    def find(self, sheet: str, label: str, head: str | None = None) -> Cell | None:
        """The cell under `head`, or else in column B. None if a label is absent or ambiguous."""
        here = [(cell, value) for cell, value in self.cells.items() if cell.sheet == sheet]
        rows = [c.row for c, value in here if c.column == "A" and plain(value) == plain(label)]
        columns = ["B"]
        if head:
            columns = [c.column for c, value in here if c.row == 1 and plain(value) == plain(head)]
        return Cell(sheet, columns[0], rows[0]) if len(rows) == len(columns) == 1 else None

    def number(self, cell: Cell | None) -> float | None:
        value = self.cells.get(cell) if cell else None
        if isinstance(value, bool) or not isinstance(value, (int, float)):
            return None
        return float(value)

    def numbers(self) -> list[float]:
        return [value for value in map(self.number, self.cells) if value is not None]
