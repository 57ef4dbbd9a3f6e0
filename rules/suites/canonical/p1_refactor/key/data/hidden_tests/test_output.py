"""The new package prints exactly what the old module did."""

import inspect
import unittest
from datetime import date

from berthbook import reports
from berthbook.errors import DataError

from . import old_reports
from .cases import CASES, SAMPLE


class SameOutput(unittest.TestCase):
    def compare(self, report, fmt):
        old, new = (getattr(module, "render_" + report) for module in (old_reports, reports))
        for arguments in CASES[report]:
            self.assertEqual(new(*arguments, fmt), old(*arguments, fmt))

    def test_invoice_as_text(self):
        self.compare("invoice", "text")

    def test_invoice_as_csv(self):
        self.compare("invoice", "csv")

    def test_invoice_as_html(self):
        self.compare("invoice", "html")

    def test_statement_as_text(self):
        self.compare("statement", "text")

    def test_statement_as_csv(self):
        self.compare("statement", "csv")

    def test_statement_as_html(self):
        self.compare("statement", "html")

    def test_ageing_as_text(self):
        self.compare("ageing", "text")

    def test_ageing_as_csv(self):
        self.compare("ageing", "csv")

    def test_ageing_as_html(self):
        self.compare("ageing", "html")

    def test_occupancy_as_text(self):
        self.compare("occupancy", "text")

    def test_occupancy_as_csv(self):
        self.compare("occupancy", "csv")

    def test_occupancy_as_html(self):
        self.compare("occupancy", "html")

    def test_argument_names_and_the_default_format(self):
        for report, cases in CASES.items():
            old, new = (getattr(module, "render_" + report) for module in (old_reports, reports))
            named = dict(zip(inspect.signature(old).parameters, cases[-1]))
            self.assertEqual(new(**named), old(**named))
            self.assertEqual(new(**named, fmt="csv"), old(**named, fmt="csv"))

    def test_an_unknown_format_is_the_same_error(self):
        for report, cases in CASES.items():
            with self.assertRaises(DataError) as caught:
                getattr(reports, "render_" + report)(*cases[0], "pdf")
            self.assertEqual(str(caught.exception), "unknown format 'pdf'")

    def test_bad_arguments_are_still_errors(self):
        self.assertRaises(DataError, reports.render_statement, SAMPLE, "C999", date(2025, 1, 1))
        self.assertRaises(DataError, reports.render_occupancy, SAMPLE, "June")

    def test_the_marina_name_is_still_exported(self):
        self.assertEqual(reports.MARINA_NAME, old_reports.MARINA_NAME)
