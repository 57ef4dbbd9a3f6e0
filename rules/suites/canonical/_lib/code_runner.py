"""The child process of `code_tests`: runs one folder of tests and logs each outcome.

The job arrives on stdin and is read before any of the model's code is. Every line of the log
starts with the job's token, so that neither printed text nor an exit status can pass for a result.
"""

from __future__ import annotations

import importlib
import json
import os
import site
import sys
import unittest
from importlib.machinery import SourceFileLoader
from typing import Any, TextIO


class LoggedResult(unittest.TestResult):
    def __init__(self, log: TextIO, token: str) -> None:
        super().__init__()
        self._log = log
        self._token = token

    def write(self, name: str, outcome: str) -> None:
        print(self._token, json.dumps([name, outcome]), file=self._log, flush=True)

    def _failed(self, test: unittest.TestCase, error: Any) -> None:
        kind = error[0]
        self.write(test.id(), "failed" if kind is AssertionError else f"raised {kind.__name__}")
        if self.failfast:
            self.stop()

    def startTest(self, test: unittest.TestCase) -> None:
        self.write(test.id(), "running")

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.write(test.id(), "passed")

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._failed(test, err)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._failed(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self._failed(test, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        # A skipped subtest is logged under the test that holds it.
        self.write(getattr(test, "test_case", test).id(), "was skipped")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.write(test.id(), "was skipped")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.write(test.id(), "failed")


def machinery() -> list[object]:
    """What would have to be replaced to make a failing test look like a passing one."""
    classes = (unittest.TestCase, unittest.TestSuite, unittest.TestResult, LoggedResult)
    methods = [value for cls in classes for value in vars(cls).values() if callable(value)]
    return [sys.modules.get("unittest"), unittest.TestCase, *methods]


def import_from_memory(sources: dict[str, str]) -> None:
    """Gives the importer the text of files that are empty on disk."""
    by_path = {os.path.abspath(path): text.encode() for path, text in sources.items()}
    read = SourceFileLoader.get_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        return by_path.get(os.path.abspath(path)) or read(loader, path)

    setattr(SourceFileLoader, "get_data", get_data)  # noqa: B010


def main() -> None:
    job = json.load(sys.stdin)
    site.setquit()  # Python was started with -S, which leaves exit() undefined.
    # The project comes after the standard library, so none of its files can shadow a module.
    sys.path[:] = sys.path[1:] + [os.path.abspath(place) for place in job["path"]]
    import_from_memory(job["hidden"])
    with open(job["log"], "w", encoding="utf-8") as log:
        result = LoggedResult(log, job["token"])
        result.failfast = job["failfast"]
        before = machinery()
        for module in job["preload"]:
            importlib.import_module(module)
        unittest.TestLoader().discover(job["folder"], top_level_dir=".").run(result)
        result.write("", "finished" if machinery() == before else "tampered")
    os._exit(0)  # Threads and exit handlers that the model's code left behind get no say.


if __name__ == "__main__":
    main()
