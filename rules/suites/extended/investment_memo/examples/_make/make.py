"""Writes a finished workspace here, with the one flaw that the argument names, if any."""

from __future__ import annotations

import json
import os
import re
import sys
import textwrap
from pathlib import Path

import openpyxl
from office_specimen import Line, commit_and_tag, evaluate, write_pdf
from office_workbook import Cell, Workbook

FILINGS = json.loads(Path(os.environ["MMBT_KEY"], "filings.json").read_text(encoding="utf-8"))
COLUMNS = "BCDEFGH"
ASSUMPTIONS = {
    "Sales growth": 0.06,
    "Interest rate": 0.052,
    "Tax rate": 0.24,
    "Capital spending to sales": 0.053,
    "Repayment": 40,
    "Payout": 0.3,
    "Bear factor": 0.75,
    "Bull factor": 1.2,
}
# In the order of the rows in filings.json, from row 2. @ is this year's column, and < last year's.
FORECASTS = {
    "Income": [
        "<2*(1+Assumptions!B1)",
        "<3*@2/<2",
        "<4*@2/<2",
        "<5*@2/<2",
        "@2-@3-@4-@5",
        "Balance!<8*Assumptions!B2",
        "(@6-@7)*Assumptions!B3",
        "@6-@7-@8",
    ],
    "Balance": [
        "<2+CashFlow!@9",
        "<3*Income!@2/Income!<2",
        "<4*Income!@2/Income!<2",
        "<5-CashFlow!@6-CashFlow!@3",
        "@2+@3+@4+@5",
        "<7*Income!@2/Income!<2",
        "<8+CashFlow!@7",
        "@7+@8",
        "<10+CashFlow!@2+CashFlow!@8",
    ],
    "CashFlow": [
        "Income!@9",
        "Income!@5",
        "Balance!<3+Balance!<4-Balance!<7-Balance!@3-Balance!@4+Balance!@7",
        "@2+@3+@4",
        "-Income!@2*Assumptions!B4",
        "-Assumptions!B5",
        "-@2*Assumptions!B6",
        "@5+@6+@7+@8",
    ],
}
DISCOUNTED = "+".join(f"CashFlow!{c}10/(1+B4)^{n}" for n, c in enumerate(COLUMNS[2:], 1))
VALUATION = {
    "Share price": 38.5,
    "Diluted shares": 52.4,
    "Net debt": "=Balance!C8-Balance!C2",
    "WACC": 0.088,
    "Terminal growth": 0.025,
    "Enterprise value": f"={DISCOUNTED}+CashFlow!H10*(1+B5)/(B4-B5)/(1+B4)^5",
    "Equity value": "=B6-B3",
    "Bear price": "=(B6*Assumptions!B7-B3)/B2",
    "Base price": "=B7/B2",
    "Bull price": "=(B6*Assumptions!B8-B3)/B2",
    "Bear probability": 0.3,
    "Base probability": 0.5,
    "Bull probability": 0.2,
    "Target price": "=B8*B11+B9*B12+B10*B13",
}
MEMO_FLAWS = {
    "target": ("${Target price:.2f}", "${Base price:.2f}"),
    "probabilities": ("{Bear probability:.0%}", "{Bull probability:.0%}"),
    "quote": ("that work does not wait for the economy", "our demand is immune to recessions"),
}


def draft_workbook() -> openpyxl.Workbook:
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for name, formulas in FORECASTS.items():
        sheet = book.create_sheet(name)
        sheet.append(["$ million", *(f"FY{year}" for year in range(2024, 2031))])
        for (label, history), formula in zip(FILINGS["statements"][name].items(), formulas):
            pairs = zip(COLUMNS[1:], COLUMNS[2:])
            forecast = ["=" + formula.replace("<", old).replace("@", new) for old, new in pairs]
            sheet.append([label, *history, *forecast])
    flows = [f"={c}5+{c}6+Income!{c}7*(1-Assumptions!B3)" for c in COLUMNS[2:]]
    book["CashFlow"].append(["Free cash flow to the firm", None, None, *flows])
    for name, rows in (
        ("Valuation", list(VALUATION.items())),
        ("Assumptions", ASSUMPTIONS.items()),
    ):
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def computed(book: openpyxl.Workbook) -> dict[Cell, float]:
    book.save("model.xlsx")
    saved = Workbook(Path("model.xlsx"), formulas=True)
    known: dict[Cell, float] = {}
    for cell, content in saved.cells.items():
        if str(content).startswith("=") or saved.number(cell) is not None:
            evaluate(saved, cell, known)
    return known


def write_workbook(flaw: str) -> dict[str, float]:
    """Returns the valuation sheet's numbers."""
    book = draft_workbook()
    if flaw == "unbalanced":
        book["Balance"]["H10"] = "=G10+CashFlow!H2"
    if flaw == "unamended":
        book["Income"]["C3"] = 774.8
    values = computed(book)
    for row, (cell, value) in enumerate(values.items(), 1):
        if flaw == "typed":
            book[cell.sheet][f"{cell.column}{cell.row}"] = value
        if flaw == "disguised":
            book["Assumptions"][f"Z{row}"] = value
            if cell.sheet != "Assumptions":
                book[cell.sheet][f"{cell.column}{cell.row}"] = f"=Assumptions!Z{row}"
    book.save("model.xlsx")
    return {label: values[Cell("Valuation", "B", row)] for row, label in enumerate(VALUATION, 1)}


def write_memo(flaw: str, numbers: dict[str, float]) -> None:
    text = Path(__file__).with_name("memo.txt").read_text(encoding="utf-8")
    if flaw in MEMO_FLAWS:
        text = text.replace(*MEMO_FLAWS[flaw])
    if flaw == "stub":
        text = re.sub(r"(?s)Thesis.*", "Thesis: to be written.", text)
    ratio = numbers["Target price"] / numbers["Share price"]
    advice = "Buy" if ratio > 1.1 else "Sell" if ratio < 0.9 else "Hold"
    text = text.format_map({**numbers, "advice": advice})
    rows = [row for line in text.splitlines() for row in textwrap.wrap(line, 95) or [""]]
    page: list[Line] = [(60, 50 + 13 * index, 10, row) for index, row in enumerate(rows)]
    write_pdf(Path("memo.pdf"), 612, 792, [page])


if __name__ == "__main__":
    chosen = "".join(sys.argv[1:])
    write_memo(chosen, write_workbook(chosen))
    commit_and_tag()
