"""The rules for the new package that can be checked without running it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from code_process import run_python
from code_tree import Tree, on_disk
from verdict import Verdict

PACKAGE = "berthbook/reports"
REPORTS = {"invoice", "statement", "ageing", "occupancy"}
MAX_STATEMENTS = 30
FORBIDDEN_IMPORTS = {
    "formats": REPORTS | {"berths", "invoicing", "ledger"},
    **{module: {"csv", "html"} for module in REPORTS | {"table"}},
}
TRY_PARSING = "import ast, sys; ast.parse(sys.stdin.buffer.read())"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _statements_in(function: ast.AST) -> int:
    inside = (node for node in ast.walk(function) if node is not function)
    return sum(isinstance(node, ast.stmt) and not _is_docstring(node) for node in inside)


def _imported_names(module: ast.Module) -> Iterator[str]:
    """Every part of every dotted name that the module imports, or imports from."""
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module or "").split(".")
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                yield from alias.name.split(".")


def _parse(source: bytes) -> ast.Module | None:
    # Very deep nesting crashes the parser of Python 3.9, so a child process tries it first.
    with on_disk({}) as root:
        if run_python(["-c", TRY_PARSING], root, source) != 0:
            return None
    try:
        return ast.parse(source)
    except (RecursionError, MemoryError):
        return None


def _check_module(verdict: Verdict, path: str, source: bytes) -> None:
    module = _parse(source)
    if module is None:
        verdict.require(False, f"{path} is not valid Python")
        return
    forbidden = FORBIDDEN_IMPORTS.get(path[len(PACKAGE) + 1 : -len(".py")], set())
    for name in sorted(forbidden.intersection(_imported_names(module))):
        verdict.require(False, f"{path} may not import {name}")
    for node in ast.walk(module):
        if isinstance(node, FUNCTIONS):
            count = _statements_in(node)
            verdict.require(
                count <= MAX_STATEMENTS,
                f"{path}: {node.name} has {count} statements, over {MAX_STATEMENTS}",
            )


def check_structure(verdict: Verdict, package: Tree) -> None:
    for module in sorted(FORBIDDEN_IMPORTS):
        path = f"{PACKAGE}/{module}.py"
        verdict.require(path in package, f"{path} is missing")
    for path, source in package.items():
        if path.endswith(".py"):
            _check_module(verdict, path, source)
