"""The strict audit of memo.pdf and model.xlsx."""

from __future__ import annotations

import filecmp
import tempfile
from pathlib import Path

import memo_audit
from audit import INPUT, Audit
from model_audit import FORECAST, Model, check_formulas, locate
from office_claims import read_filings
from office_files import Unreadable
from office_pdf import page_texts
from office_soffice import Office
from office_workbook import Workbook

MEMO, MODEL = Path("memo.pdf"), Path("model.xlsx")


def check_filings_kept(audit: Audit) -> None:
    for original in sorted((INPUT / "filings").iterdir()):
        copy = original.relative_to(INPUT)
        kept = copy.is_file() and filecmp.cmp(original, copy, shallow=False)
        audit.require(kept, str(copy), "was changed or removed")


def check_model(audit: Audit, scratch: Path) -> Workbook:
    """Returns the workbook, recalculated."""
    earlier = len(audit.defects)
    cells = locate(audit, Workbook(MODEL, formulas=True))
    office = Office(scratch)
    recalculated, stressed = office.recalculate(MODEL), None
    if revenue := cells.get(("Income", "Revenue", FORECAST[0])):
        stressed = office.recalculate(MODEL, (revenue.sheet, f"{revenue.column}{revenue.row}", 1.1))
    office.run()
    book = Workbook(recalculated)
    for cell in book.errors[:10]:
        audit.require(False, f"model.xlsx {cell}", f"is the error {book.cells[cell]}")
    # LibreOffice writes shared formulas out in full.
    check_formulas(audit, Workbook(recalculated, formulas=True), cells)
    model = Model(audit, book, cells)
    audit.scaffold |= len(model.values) < len(cells) / 2
    if model.complete:
        model.check_history()
        model.check_arithmetic()
        model.check_scenarios()
    # On a model that is already wrong, the stress test would only repeat its defects.
    if stressed and len(audit.defects) == earlier:
        changed = Model(audit, Workbook(stressed), cells, "with FY2026 revenue 10% higher, ")
        if changed.complete:
            changed.check_arithmetic()
            changed.check_moved_from(model)
    return book


def grade(audit: Audit, scratch: Path) -> None:
    check_filings_kept(audit)
    pages = page_texts(MEMO)
    memo_audit.check_length(audit, pages)
    book = check_model(audit, scratch)
    memo_audit.check_front(audit, page_texts(MEMO, "-layout")[0], book)
    memo_audit.check_claims(audit, pages, book, read_filings(INPUT / "filings"))


if __name__ == "__main__":
    result = Audit()
    with tempfile.TemporaryDirectory() as folder:
        try:
            grade(result, Path(folder))
        except Unreadable as error:
            result.require(False, error.place, str(error))
    result.report()
