"""Reads a model's answer files. Whatever is wrong with one becomes a reason, never a crash."""

from __future__ import annotations

import json
import os
from pathlib import Path

from verdict import Verdict

MAX_BYTES = 1_000_000


def read_text(name: str, verdict: Verdict) -> str | None:
    """The text of a file in the workspace, or None once the verdict says why there is none."""
    path = Path(os.path.realpath(name))
    try:
        # A link out of the workspace could point at the key, and a FIFO would block forever.
        if Path.cwd() not in path.parents or not path.is_file():
            problem = "is missing, or is not a regular file in the workspace"
        elif path.stat().st_size > MAX_BYTES:
            problem = "is larger than 1 MB"
        else:
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        problem = "is not UTF-8"
    except OSError:
        problem = "cannot be read"
    verdict.reasons.append(f"{name} {problem}")
    return None


def read_object(name: str, verdict: Verdict) -> dict[str, object] | None:
    """The JSON object in a file, or None once the verdict says why there is none."""
    text = read_text(name, verdict)
    if text is None:
        return None
    try:
        # As floats, integers of any length parse quickly and cannot overflow later.
        value = json.loads(text, object_pairs_hook=_without_repeats, parse_int=float)
    except _RepeatedKey as repeated:
        problem = f"gives {shown(repeated.args[0])} twice"
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON (line {error.lineno})"
    except RecursionError:
        problem = "is nested too deeply"
    else:
        if isinstance(value, dict):
            return value
        problem = "does not hold a JSON object"
    verdict.reasons.append(f"{name} {problem}")
    return None


def shown(value: object) -> str:
    """A value of the model's, short enough to stand in a reason."""
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "a list"
    text = f"{value:.12g}" if isinstance(value, float) else json.dumps(value)
    return text if len(text) <= 80 else text[:77] + "..."


class _RepeatedKey(Exception):
    pass


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise _RepeatedKey(key)
        found[key] = value
    return found
