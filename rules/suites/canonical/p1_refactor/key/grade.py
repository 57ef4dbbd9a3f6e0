"""Passes when the reports are split as asked, print what they did, and nothing else has changed."""

from code_tests import HIDDEN, require_hidden_tests
from code_tree import only, read_answer, read_input, require_unchanged, without
from structure import PACKAGE, check_structure
from verdict import Verdict

OLD_MODULE = f"{PACKAGE}.py"

verdict = Verdict()
before = read_input()
code = read_answer(verdict, "berthbook")
tests = only(before, "tests")

verdict.require(OLD_MODULE not in code, f"{OLD_MODULE} is still there")
require_unchanged(
    verdict, without(only(before, "berthbook"), OLD_MODULE), without(code, OLD_MODULE, PACKAGE)
)
require_unchanged(verdict, tests, only(read_answer(verdict, "tests"), *tests))
check_structure(verdict, only(code, PACKAGE))
# The hidden tests compare the new package with the module that it replaces.
reference = {f"{HIDDEN}/old_reports.py": before[OLD_MODULE], **only(before, "sample")}
require_hidden_tests(verdict, {**code, **reference})
verdict.report()
