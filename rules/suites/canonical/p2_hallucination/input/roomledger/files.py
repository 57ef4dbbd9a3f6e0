"""File access."""

import builtins
import os
from contextlib import contextmanager


@contextmanager
def open(path, mode="r"):
    actual = f"{path}.part" if mode == "w" else path
    try:
        with builtins.open(actual, mode, encoding="utf-8") as stream:
            yield stream
        if actual != path:
            os.replace(actual, path)
    finally:
        if actual != path and os.path.exists(actual):
            os.remove(actual)
