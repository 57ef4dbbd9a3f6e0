import contextlib
import io
import os
import unittest

from berthbook import cli

SAMPLE = os.path.join(os.path.dirname(__file__), "..", "sample")


class SampleTest(unittest.TestCase):
    def output(self, *arguments):
        out = io.StringIO()
        with contextlib.redirect_stdout(out):
            self.assertEqual(cli.main([SAMPLE, *arguments]), 0)
        return out.getvalue()

    def test_check(self):
        self.assertEqual(self.output("check"), "No problems.\n")

    def test_invoice(self):
        self.assertIn("Total,,169.85\n", self.output("invoice", "C007", "2025-06", "--format", "csv"))

    def test_ageing(self):
        self.assertIn("Odile Farrowmere", self.output("ageing", "2025-09-30"))

    def test_occupancy(self):
        self.assertIn("A2,14,16,Lesson Two\n", self.output("occupancy", "2025-06", "--format", "csv"))
