"""Audits the recalculated workbook: its formulas, its arithmetic and its history."""

from __future__ import annotations

import json
import re

from audit import KEY, Audit
from office_workbook import CASES, Cell, Workbook

FILINGS = json.loads((KEY / "filings.json").read_text(encoding="utf-8"))
YEARS = range(2024, 2031)
FORECAST = YEARS[2:]
AMOUNT, PRICE = 0.06, 0.01
COMPUTED = ["Enterprise value", "Equity value", *(f"{c} price" for c in CASES), "Target price"]
CHOSEN = ["WACC", "Terminal growth", *(f"{case} probability" for case in CASES)]

# A sheet, a label and a year; the year is 0 on the valuation sheet.
Line = tuple[str, str, int]
LINES: list[Line] = [
    *((s, label, y) for s, rows in FILINGS["statements"].items() for label in rows for y in YEARS),
    *(("Valuation", label, 0) for label in [*FILINGS["valuation"], *CHOSEN, *COMPUTED]),
]


def locate(audit: Audit, book: Workbook) -> dict[Line, Cell]:
    cells, lost = {}, {}
    for sheet, label, year in LINES:
        cell = book.find(sheet, label, f"FY{year}" if year else None)
        if cell:
            cells[sheet, label, year] = cell
        else:
            lost[sheet, label] = f" under one head FY{year}" if year else ""
    for (sheet, label), head in lost.items():
        audit.require(False, f"model.xlsx {sheet}", f"needs one row labelled {label}{head}")
    return cells


def check_formulas(audit: Audit, formulas: Workbook, cells: dict[Line, Cell]) -> None:
    typed: dict[str, list[Cell]] = {}
    for (_, label, year), cell in cells.items():
        if year in FORECAST or label in COMPUTED:
            content = formulas.cells.get(cell)
            # openpyxl wraps an array formula in an object.
            text = str(getattr(content, "text", content))
            # Letters, other than a function's name or an exponent, are a reference or a name.
            if not (
                text.startswith("=") and re.search(r"(?<![\w.])[A-Za-z_][\w.]*(?![\w.(])", text)
            ):
                typed.setdefault(cell.sheet, []).append(cell)
    for found in typed.values():
        what = f"is typed in, not computed from other cells ({len(found)} such on this sheet)"
        audit.require(False, f"model.xlsx {found[0]}", what)


class Model:
    """One calculation of the workbook. `when` says which, in each defect."""

    def __init__(self, audit: Audit, book: Workbook, cells: dict[Line, Cell], when: str = ""):
        self.audit, self.cells, self.when = audit, cells, when
        self.values: dict[Line, float] = {}
        for line, cell in cells.items():
            value = book.number(cell)
            if value is None:
                self.require(False, line, "is not a number")
            else:
                self.values[line] = value
        self.complete = len(self.values) == len(LINES)

    def valuation(self, label: str) -> float:
        return self.values["Valuation", label, 0]

    def statement(self, sheet: str, year: int) -> dict[str, float]:
        return {label: self.values[sheet, label, year] for label in FILINGS["statements"][sheet]}

    def require(self, holds: bool, line: Line, what: str) -> bool:
        name = f"FY{line[2]} {line[1]}" if line[2] else line[1]
        place = f"model.xlsx {self.cells[line]}"
        return self.audit.require(holds, place, f"{self.when}{name} {what}")

    def expect(self, line: Line, expected: float, why: str) -> None:
        tolerance = PRICE if line[1].endswith("price") else AMOUNT
        value = self.values[line]
        what = f"is {value:.2f}, not {expected:.2f}: {why}"
        self.require(abs(value - expected) <= tolerance, line, what)

    def check_history(self) -> None:
        why = "it differs from the filings"
        for sheet, rows in FILINGS["statements"].items():
            for label, amounts in rows.items():
                for year, amount in zip(YEARS, amounts):
                    self.expect((sheet, label, year), amount, why)
        for label, amount in FILINGS["valuation"].items():
            self.expect(("Valuation", label, 0), amount, why)

    def check_arithmetic(self) -> None:
        for year in YEARS:
            self._check_totals(year)
        for year in YEARS[1:]:
            self._check_links(year)
        self._check_valuation()

    def _check_totals(self, year: int) -> None:
        i, b, c = (self.statement(sheet, year) for sheet in FILINGS["statements"])
        costs = i["Cost of revenue"] + i["Operating expenses"] + i["Depreciation"]
        assets = b["Cash"] + b["Receivables"] + b["Inventory"] + b["Property and equipment"]
        operations = c["Net income"] + c["Depreciation"] + c["Change in working capital"]
        other_flows = c["Capital expenditure"] + c["Net borrowing"] + c["Dividends"]
        for sheet, label, total in [
            ("Income", "Operating income", i["Revenue"] - costs),
            (
                "Income",
                "Net income",
                i["Operating income"] - i["Interest expense"] - i["Income tax"],
            ),
            ("Balance", "Total assets", assets),
            ("Balance", "Total liabilities", b["Payables"] + b["Debt"]),
            ("CashFlow", "Cash from operations", operations),
            ("CashFlow", "Net change in cash", c["Cash from operations"] + other_flows),
        ]:
            self.expect((sheet, label, year), total, "it does not follow from its lines")
        claims = b["Total liabilities"] + b["Equity"]
        self.expect(("Balance", "Total assets", year), claims, "the balance sheet does not balance")
        for label in ("Net income", "Depreciation"):
            self.expect(("CashFlow", label, year), i[label], "it differs from the income statement")

    def _check_links(self, year: int) -> None:
        before, now = self.statement("Balance", year - 1), self.statement("Balance", year)
        c = self.statement("CashFlow", year)
        why = "the statements are not linked"
        for label, change in {
            "Cash": c["Net change in cash"],
            "Property and equipment": -c["Capital expenditure"] - c["Depreciation"],
            "Debt": c["Net borrowing"],
            "Equity": c["Net income"] + c["Dividends"],
        }.items():
            self.expect(("Balance", label, year), before[label] + change, why)
        old, new = (b["Receivables"] + b["Inventory"] - b["Payables"] for b in (before, now))
        self.expect(("CashFlow", "Change in working capital", year), old - new, why)

    def _flow_to_firm(self, year: int) -> float:
        i, c = self.statement("Income", year), self.statement("CashFlow", year)
        pretax = i["Operating income"] - i["Interest expense"]
        interest = i["Interest expense"] * (1 - (i["Income tax"] / pretax if pretax else 0))
        return c["Cash from operations"] + c["Capital expenditure"] + interest

    def _check_valuation(self) -> None:
        def at(label: str) -> Line:
            return "Valuation", label, 0

        get = self.valuation
        wacc, growth = get("WACC"), get("Terminal growth")
        sound = self.require(0.06 <= wacc <= 0.14, at("WACC"), "is not from 0.06 to 0.14")
        sound &= self.require(0 <= growth <= 0.04, at("Terminal growth"), "is not from 0 to 0.04")
        if sound:
            flows = [self._flow_to_firm(year) for year in FORECAST]
            flows[-1] += flows[-1] * (1 + growth) / (wacc - growth)
            value = sum(flow / (1 + wacc) ** n for n, flow in enumerate(flows, 1))
            self.expect(at("Enterprise value"), value, "it is not the discounted cash flow")
        equity = get("Enterprise value") - get("Net debt")
        self.expect(at("Equity value"), equity, "it is not enterprise value less net debt")
        if get("Diluted shares"):
            base = get("Equity value") / get("Diluted shares")
            self.expect(at("Base price"), base, "it is not equity value per diluted share")
        weighted = sum(get(f"{case} price") * get(f"{case} probability") for case in CASES)
        self.expect(at("Target price"), weighted, "it is not the weighted price")

    def check_scenarios(self) -> None:
        bear, base, bull = (self.valuation(f"{case} price") for case in CASES)
        what = "is not between a positive bear price and the bull price"
        self.require(0 < bear < base < bull, ("Valuation", "Base price", 0), what)
        odds = [self.valuation(f"{case} probability") for case in CASES]
        sound = min(odds) > 0 and abs(sum(odds) - 1) <= 0.001
        what = "and the other two must be positive and add up to 1"
        self.require(sound, ("Valuation", "Base probability", 0), what)

    def check_moved_from(self, original: Model) -> None:
        for line in [("Income", "Net income", FORECAST[0]), ("Valuation", "Base price", 0)]:
            moved = abs(self.values[line] - original.values[line]) > 1e-6
            self.require(moved, line, "does not move")
