"""Writes where a launcher's Python would find some packages, and leaves before it imports them.

It is given to `python -c`, or loaded as `sitecustomize` by the Python that a launcher starts.
"""

import importlib.metadata
import importlib.util
import json
import os
import sys


def describe(name):
    spec = importlib.util.find_spec(name)
    folders = list(spec.submodule_search_locations or []) if spec else []
    try:
        version = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        version = None
    return {"folder": os.path.abspath(folders[0]) if folders else None, "version": version}


def first_on_path():
    """The folder that Python puts first in `sys.path`, which it has not done yet."""
    if sys.argv[0] == "-m":
        return os.getcwd()
    script = os.environ["MMBT_LAUNCHER"] if sys.argv[0] == "-c" else sys.argv[0]
    return os.path.dirname(os.path.realpath(script))


# A launcher may run other Python programs on its way to the server.
if sys.argv[1:2] == ["--version"]:
    sys.path[:] = [first_on_path(), *filter(None, sys.path)]
    packages = {name: describe(name) for name in os.environ["MMBT_PACKAGES"].split()}
    with open(os.environ["MMBT_ANSWER"], "w") as answer:
        json.dump(packages, answer)
    os._exit(0)
