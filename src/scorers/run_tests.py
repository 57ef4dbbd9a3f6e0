"""Runs tests on a reply's code: python3 -I run_tests.py CODE_FILE TESTS_FILE

The first line of stdin is a token, which is printed only if the tests ran to their end.
Exits 1 if the code fails, and 3 if the tests are at fault, with one line on stderr.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import os
import re
import signal
import sys
import traceback
import types
import warnings
from typing import Any, NoReturn

PASSED = 0
FAILED = 1
BAD_TESTS = 3
MODULE = "solution"
CODE_FILE = "<code>"
TESTS_FILE = "<tests>"
PR_SET_PDEATHSIG = 1
CHECKING_CALL = re.compile(r"assert.*|fail|raises|exit")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)


class BadTests(Exception):
    """A slip of the tests' author, which says nothing of the reply."""


class Tests:
    """The tests, compiled, and known to hold a check that can run."""

    def __init__(self, source: bytes) -> None:
        self.lines = source.decode(errors="replace").split("\n")
        try:
            self.tree = ast.parse(source, TESTS_FILE)
            compile(self.tree, TESTS_FILE, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            raise BadTests(f"the tests do not compile: {error}") from error

        statements = [node for node in self.tree.body if not is_main_guard(node)]
        top_level = [node for node in statements if not isinstance(node, DEFINITIONS)]
        called = {name_of(node.func) for node in self.reach(top_level) if type(node) is ast.Call}
        self.uncalled = [
            node
            for node in statements
            if isinstance(node, DEFINITIONS) and is_test(node) and node.name not in called
        ]

        reached = self.reach([*top_level, *self.uncalled])
        self.checks = [node for node in reached if is_check(node)]
        guarded = self.reach([node for node in self.tree.body if is_main_guard(node)])
        if any(isinstance(node, ast.Assert) for node in guarded - reached):
            raise BadTests("the tests assert under `if __name__ == '__main__'`, which never runs")
        if not self.checks:
            raise BadTests("the tests check nothing: no assert is reached when they run")
        for node in self.uncalled:
            if isinstance(node, FUNCTIONS) and needs_arguments(node):
                raise BadTests(f"the tests never call {node.name}, which takes arguments")

    def reach(self, roots: list[ast.stmt]) -> set[ast.AST]:
        """The nodes under `roots`, and under the definitions that those mention."""
        definitions = {node.name: node for node in self.tree.body if isinstance(node, DEFINITIONS)}
        reached: set[ast.AST] = set()
        pending = list(roots)
        while pending:
            for node in ast.walk(pending.pop()):
                reached.add(node)
                if isinstance(node, ast.Name) and node.id in definitions:
                    pending.append(definitions.pop(node.id))
        return reached

    def import_modules(self) -> None:
        """Finds a missing module before the reply's code can be blamed for it."""
        names = []
        for node in self.tree.body:
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                names.append(node.module)
        for name in names:
            try:
                importlib.import_module(name)
            except ImportError as error:
                raise BadTests(f"the tests cannot import {name}: {error}") from error

    def run(self, namespace: dict[str, Any]) -> None:
        asserted = False

        def note_assert(value: object) -> object:
            nonlocal asserted
            asserted = True
            return value

        # A `raise` or an `assert False` is rightly never reached, so only plain asserts count.
        must_assert = all(
            isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant)
            for node in self.checks
        )
        for node in self.checks:
            if isinstance(node, ast.Assert):
                node.test = ast.Call(ast.Name("__note_assert__", ast.Load()), [node.test], [])
        namespace["__note_assert__"] = note_assert

        self.tree.body[-1] = exit_as_assert(self.tree.body[-1])
        if "unittest" in sys.modules:
            # It would search `__main__` and exit. The test classes are run below.
            vars(sys.modules["unittest"])["main"] = lambda *args, **kwargs: None
        tree = ast.fix_missing_locations(self.tree)
        exec(compile(tree, TESTS_FILE, "exec", dont_inherit=True), namespace)
        for definition in self.uncalled:
            run_test(namespace[definition.name])

        if must_assert and not asserted:
            raise BadTests("the tests check nothing: they ended before any assert had run")


def name_of(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def is_main_guard(node: ast.stmt) -> bool:
    if not isinstance(node, ast.If) or not isinstance(node.test, ast.Compare):
        return False
    return name_of(node.test.left) == "__name__" and isinstance(node.test.ops[0], ast.Eq)


def is_test(node: ast.stmt) -> bool:
    if isinstance(node, FUNCTIONS):
        return node.name.startswith("test_") or (
            node.name.startswith("test") and not node.args.args
        )
    if not isinstance(node, ast.ClassDef):
        return False
    is_case = any("Test" in name_of(base) for base in node.bases)
    has_tests = any(
        isinstance(method, FUNCTIONS) and method.name.startswith("test") for method in node.body
    )
    return is_case or (has_tests and (node.name.startswith("Test") or bool(node.bases)))


def is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return not (isinstance(node.test, ast.Constant) and node.test.value)
    if isinstance(node, ast.Call):
        return CHECKING_CALL.fullmatch(name_of(node.func)) is not None
    return isinstance(node, ast.Raise)


def needs_arguments(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    takes_some = len(function.args.args) > len(function.args.defaults)
    # A decorator such as `mock.patch` supplies its own, but pytest's need pytest to run them.
    decorators = " ".join(ast.dump(decorator) for decorator in function.decorator_list)
    return takes_some and (not decorators or "parametrize" in decorators)


def exit_as_assert(node: ast.stmt) -> ast.stmt:
    """Turns the tests' closing `sys.exit(status)` into `assert not status`."""
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return node
    if name_of(node.value.func) != "exit":
        return node
    status = node.value.args[0] if node.value.args else ast.Constant(None)
    return ast.copy_location(ast.Assert(ast.UnaryOp(ast.Not(), status), None), node)


def run_test(test: Any) -> None:
    """Runs a test function, a unittest class, or a plain class of test methods."""
    if not isinstance(test, type):
        outcome = test()
        if isinstance(outcome, types.CoroutineType):
            importlib.import_module("asyncio").run(outcome)
        return

    # Imported late, since most tests do not need it and it is slow to load.
    import unittest

    if issubclass(test, unittest.TestCase):
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(test).run(result)
        for case, report in result.errors + result.failures:
            lines = [line for line in report.splitlines()[1:] if not line.startswith(" ")]
            raise AssertionError(f"{case.id()}: {' '.join(lines)}")
        if result.skipped and len(result.skipped) >= result.testsRun:
            raise AssertionError(f"every test of {test.__name__} was skipped")
        return

    for name in dir(test):
        if name.startswith("test") and callable(getattr(test, name)):
            instance = test()
            if hasattr(instance, "setup_method"):
                instance.setup_method()
            run_test(getattr(instance, name))


def describe(error: BaseException, tests: Tests) -> str:
    text = f"{type(error).__name__}: {error}"[:150].rstrip(": ")
    frames = traceback.walk_tb(error.__traceback__)
    numbers = [number for frame, number in frames if frame.f_code.co_filename == TESTS_FILE]
    if not numbers:
        return text
    return f"{text}, at line {numbers[-1]} of the tests: {tests.lines[numbers[-1] - 1]}"


def judge(code: bytes, tests: Tests) -> tuple[int, str]:
    # Dataclasses and pickle look a class's module up by its name.
    module = types.ModuleType(MODULE)
    sys.modules[MODULE] = module
    try:
        tests.import_modules()
        exec(compile(code, CODE_FILE, "exec", dont_inherit=True), vars(module))
        tests.run(vars(module))
    except BadTests as error:
        return BAD_TESTS, str(error)
    except BaseException as error:
        return FAILED, describe(error, tests)
    return PASSED, ""


def run_child(code: bytes, tests: Tests, token: str, pipe: int) -> NoReturn:
    """Writes the token, a status and a reason to `pipe`, unless the code ends the process."""
    try:
        # On Linux, end with the parent when that is killed at the time limit.
        with contextlib.suppress(ImportError, OSError, AttributeError):
            importlib.import_module("ctypes").CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 1)
        os.dup2(null, 2)
        del sys.argv[1:]

        status, reason = judge(code, tests)
        os.write(pipe, f"{token}\n{status}\n{reason[:1000]}".encode(errors="replace"))
    finally:
        os._exit(0)


def run_in_child(code: bytes, tests: Tests, token: str) -> tuple[int, str]:
    """A process of its own lets a crash or an `os._exit` be reported like any other failure."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        run_child(code, tests, token, writer)
    _, ending = os.waitpid(child, 0)

    # A process that the code started may still hold the pipe open.
    os.set_blocking(reader, False)
    report = []
    with contextlib.suppress(BlockingIOError):
        report = os.read(reader, 8192).decode(errors="replace").split("\n", 2)
    if len(report) == 3 and report[0] == token:
        return int(report[1]), report[2]
    if os.WIFSIGNALED(ending):
        return FAILED, f"the code was killed by signal {os.WTERMSIG(ending)}"
    return FAILED, "the code exited before the tests had ended"


def main() -> int:
    token = sys.stdin.readline().strip()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    warnings.simplefilter("ignore")

    with open(sys.argv[1], "rb") as code, open(sys.argv[2], "rb") as tests:
        # The reply's code must not find the expected values beside it.
        os.remove(sys.argv[2])
        try:
            status, reason = run_in_child(code.read(), Tests(tests.read()), token)
        except BadTests as error:
            status, reason = BAD_TESTS, str(error)

    if status == PASSED:
        print(token)
    else:
        print(" ".join(reason.split())[:300], file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
