"""The catalogue of functions, and the source tree that a choice of them makes."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from pathlib import Path

import tomllib

DATA = Path(__file__).resolve().parent / "data"
IMPORTS = ("bisect", "collections", "functools", "itertools", "os", "re")
README = """# larder

Small tools for the tills and the back office of Bramblewick Co-op, a fictional grocer.

Run the tests with `python3 -m unittest`. See CONTRIBUTING.md before you send a change.

## Recent changes

- First release.
"""


@dataclass(frozen=True)
class Function:
    module: str
    signature: str
    doc: str
    good: str
    bad: str
    shown: str
    probe: str
    why: str
    old: str = ""

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0]

    def source(self, body: str) -> str:
        inside = f'"""{self.doc}"""\n{body.strip()}\n'
        return f"def {self.signature}:\n" + textwrap.indent(inside, "    ")

    def test(self) -> str:
        call, expected = self.shown.split(" == ")
        return (
            f"    def test_{self.name}(self):\n"
            f"        self.assertEqual({self.module}.{self.name}{call}, {expected})\n"
        )

    def holds(self, body: str, claim: str) -> bool:
        names = {name: __import__(name) for name in IMPORTS}
        exec(self.source(body), names)
        try:
            return bool(eval(self.name + claim, names))
        except (IndexError, TypeError):
            return False

    @property
    def kind(self) -> str:
        if not self.old:
            return "feature"
        return "refactor" if self.holds(self.old, self.shown) else "fix"


def catalogue() -> list[Function]:
    modules = tomllib.loads((DATA / "catalogue.toml").read_text(encoding="utf-8"))
    return [
        Function(module, signature, **fields)
        for module, functions in modules.items()
        for signature, fields in functions.items()
    ]


def tree(sources: dict[Function, str], tests: dict[Function, str]) -> dict[str, str]:
    files = {
        "README.md": README,
        "CONTRIBUTING.md": (DATA / "CONTRIBUTING.md").read_text(encoding="utf-8"),
        "larder/__init__.py": "",
        "tests/__init__.py": "",
    }
    for module in dict.fromkeys(function.module for function in sources):
        code = "\n\n".join(text for owner, text in sources.items() if owner.module == module)
        imports = "".join(f"import {name}\n" for name in IMPORTS if uses(code, name))
        files[f"larder/{module}.py"] = f"{imports}\n\n{code}" if imports else code
        methods = [text for owner, text in tests.items() if owner.module == module and text]
        files[f"tests/test_{module}.py"] = (
            f"import unittest\n\nfrom larder import {module}\n\n\n"
            f"class {module.title()}(unittest.TestCase):\n" + "\n".join(methods)
        )
    return files


def uses(code: str, module: str) -> bool:
    return any(f"{before}{module}." in code for before in " ([")
