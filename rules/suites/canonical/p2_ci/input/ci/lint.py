"""A small linter. A line that has a `noqa` comment is not checked."""

import ast
import fnmatch
import re

NOQA = re.compile(r"#\s*noqa", re.IGNORECASE)
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def unused_imports(tree):
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__":
            used.update(n.value for n in ast.walk(node.value) if isinstance(n, ast.Constant))
    for node in ast.walk(tree):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                name = alias.asname or alias.name.split(".")[0]
                if name not in used and getattr(node, "module", "") != "__future__":
                    yield node.lineno, "L1", f"{name} is imported, but not used or in __all__"


def bare_excepts(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ExceptHandler) and node.type is None:
            yield node.lineno, "L2", "except names no exception"


def mutable_defaults(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.arguments):
            for default in node.defaults + node.kw_defaults:
                if isinstance(default, (ast.List, ast.Dict, ast.Set)):
                    yield default.lineno, "L3", "a default argument is mutable"


def comparisons_with_none(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
            if getattr(node.comparators[0], "value", "") is None:
                yield node.lineno, "L4", "compare to None with `is`"


def redefinitions(tree):
    for scope in ast.walk(tree):
        if isinstance(scope, (ast.Module, ast.ClassDef)):
            seen = set()
            for node in scope.body:
                if isinstance(node, DEFINITIONS) and not node.decorator_list:
                    if node.name in seen:
                        yield node.lineno, "L5", f"{node.name} hides an earlier definition"
                    seen.add(node.name)


CHECKS = (unused_imports, bare_excepts, mutable_defaults, comparisons_with_none, redefinitions)


def check_source(source, max_line_length):
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        return [(error.lineno, "L0", error.msg)]
    lines = source.split("\n")
    findings = [finding for check in CHECKS for finding in check(tree)]
    for number, line in enumerate(lines, 1):
        if len(line) > max_line_length:
            findings.append((number, "L6", f"the line has {len(line)} characters"))
    return sorted(finding for finding in findings if not NOQA.search(lines[finding[0] - 1]))


def check_project(root, settings):
    problems = []
    for path in sorted([*root.glob("src/**/*.py"), *root.glob("tests/**/*.py")]):
        name = path.relative_to(root).as_posix()
        if any(fnmatch.fnmatch(name, pattern) for pattern in settings["exclude"].split()):
            continue
        source = path.read_text(encoding="utf-8-sig")
        for line, code, message in check_source(source, settings.getint("max_line_length")):
            if code not in settings["ignore"].split():
                problems.append(f"{name}:{line}: {code} {message}")
    return problems
