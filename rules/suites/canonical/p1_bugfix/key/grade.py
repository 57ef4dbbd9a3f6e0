"""Passes when the hidden tests and the project's own tests pass on the repaired package."""

from code_tests import require_hidden_tests, require_own_tests
from code_tree import only, read_answer
from verdict import Verdict

verdict = Verdict()
answer = read_answer(verdict)
require_hidden_tests(verdict, only(answer, "berthbook"))
require_own_tests(verdict, answer)
verdict.report()
