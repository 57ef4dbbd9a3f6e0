"""Rewrites a package so that it behaves the same and shares little else with the original.

The planted bugs go through this too, so only behaviour tells them from the sound rewrite.
"""

from __future__ import annotations

import ast
import functools
import importlib.util
import marshal

from code_tree import Tree


def _renamed(name: str) -> str:
    is_private = name.startswith("_") and not name.startswith("__")
    return f"_{name[::-1]}" if is_private else name


class _Rewriter(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        node.id = _renamed(node.id)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        node.name = _renamed(node.name)
        # An idle statement changes the bytecode and its constants, which a test could also hash.
        node.body.insert(0, ast.parse("_idle = -7919").body[0])
        return node


@functools.cache
def _compiled(source: bytes) -> bytes:
    code = compile(_Rewriter().visit(ast.parse(source)), "<rewrite>", "exec", dont_inherit=True)
    # Python checks only the magic number of a .pyc file that has no source beside it.
    return importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code)


def rewrite(package: Tree) -> Tree:
    return {path + "c": _compiled(source) for path, source in package.items()}
