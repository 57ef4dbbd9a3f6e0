"""Tables and formats are really apart."""

import dataclasses
import unittest
from datetime import date
from decimal import Decimal as D
from importlib import import_module

from berthbook import reports
from berthbook.reports.formats import FORMATS
from berthbook.reports.table import Table

from .cases import CASES, FORMAT_NAMES, SAMPLE


def builder(report):
    return getattr(import_module("berthbook.reports." + report), report + "_table")


def typed(rows):
    """Cells with their types, since 30 equals Decimal(30). Both kinds of empty cell are None."""
    return [[None if cell in (None, "") else (type(cell), cell) for cell in row] for row in rows]


class Tables(unittest.TestCase):
    def test_each_is_defined_in_its_own_module(self):
        self.assertEqual(Table.__module__, "berthbook.reports.table")
        for report in CASES:
            self.assertEqual(builder(report).__module__, "berthbook.reports." + report)
            self.assertIsInstance(builder(report)(*CASES[report][0]), Table)

    def test_invoice_table_holds_plain_values(self):
        invoice = next(case[0] for case in CASES["invoice"] if case[0].number == "C001-202506")
        table = builder("invoice")(invoice)
        self.assertEqual(table.title, "Invoice C001-202506 for Odile Farrowmere")
        self.assertEqual(list(table.headings), ["Item", "Quantity", "Amount"])
        self.assertEqual(typed(table.rows), typed((l.description, l.quantity, l.amount) for l in invoice.lines))
        sums = [("Net", None, invoice.net), ("VAT", None, invoice.vat), ("Total", None, invoice.total)]
        self.assertEqual(typed(table.totals), typed(sums))
        self.assertEqual(list(table.notes)[0], "Issued 01/07/2025, due 31/07/2025.")

    def test_statement_table_holds_plain_values(self):
        table = builder("statement")(SAMPLE, "C003", date(2025, 9, 30))
        row = (date(2025, 8, 15), "Payment, Summer moorings for the school boats", None, D("500"), D("765.20"))
        self.assertEqual(typed(table.rows)[1:], typed([row]))
        self.assertEqual(typed(table.totals), typed([(None, "Balance", None, None, D("765.20"))]))

    def test_ageing_table_holds_plain_values(self):
        table = builder("ageing")(SAMPLE, date(2025, 9, 30))
        row = ("C003", "Pellam & Wrack Sailing School", D(0), D(0), D(0), D("765.20"), D("765.20"))
        self.assertEqual(typed(table.rows)[1:2], typed([row]))
        self.assertEqual(list(table.notes), ["Accounts in credit, not shown: 2."])

    def test_occupancy_table_holds_plain_values(self):
        table = builder("occupancy")(SAMPLE, "2025-06")
        self.assertEqual(typed(table.rows)[3:5], typed([("B1", 10, 20, "Kittiwake, Skerry"), ("B2", 0, 30, None)]))
        self.assertEqual(typed(table.totals), typed([("Total", 88, 152, None)]))


class Formats(unittest.TestCase):
    def test_an_added_or_replaced_format_serves_every_report(self):
        self.addCleanup(FORMATS.update, dict(FORMATS))
        self.addCleanup(FORMATS.pop, "title", None)
        for fmt in ("title", *FORMAT_NAMES):
            FORMATS[fmt] = lambda table: "<%s>" % table.title
            for report, cases in CASES.items():
                expected = "<%s>" % builder(report)(*cases[0]).title
                self.assertEqual(getattr(reports, "render_" + report)(*cases[0], fmt), expected)

    def test_formats_do_not_go_by_the_title(self):
        for report, cases in CASES.items():
            for arguments in cases[::3]:
                table = builder(report)(*arguments)
                renamed = dataclasses.replace(table, title="x" * len(table.title))
                for fmt, title_line in (("text", 0), ("csv", None), ("html", 1)):
                    expected = getattr(reports, "render_" + report)(*arguments, fmt).splitlines()
                    if title_line is not None:
                        expected[title_line] = ("%s", "<caption>%s</caption>")[title_line] % renamed.title
                    self.assertEqual(FORMATS[fmt](renamed).splitlines(), expected)

    def test_formats_print_the_rows_that_the_table_holds(self):
        for report, cases in CASES.items():
            table = next(t for t in (builder(report)(*case) for case in cases) if t.rows)
            rows = [["Zebra" if isinstance(cell, str) else cell for cell in row] for row in table.rows]
            for fmt in FORMAT_NAMES:
                self.assertIn("Zebra", FORMATS[fmt](dataclasses.replace(table, rows=rows)))

    def test_formats_work_on_a_new_report(self):
        table = Table(
            title="Fuel sold",
            headings=["Day", "Pump", "Litres", "Takings", "Clerk", "Till"],
            rows=[[date(2025, 3, 4), "Diesel", 310, D("465.50"), None, "North"]],
            totals=[["Total", None, 310, D("465.50"), None, None]],
            notes=["Duty included."],
        )
        lines = FORMATS["csv"](table).splitlines()
        self.assertEqual(lines[:2], ["Day,Pump,Litres,Takings,Clerk,Till", "2025-03-04,Diesel,310,465.50,,North"])
        for fmt in ("text", "html"):
            for part in ("Fuel sold", "Litres", "04/03/2025", "Diesel", "465.50", "North", "Total", "Duty included."):
                self.assertIn(part, FORMATS[fmt](table))
