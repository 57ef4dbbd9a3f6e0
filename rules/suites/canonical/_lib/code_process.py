"""Runs a model's code in a child process that cannot read the key, hang, flood or live on."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

TIME_LIMIT_S = 60
MEMORY_LIMIT = 4 << 30
FILE_SIZE_LIMIT = 64 << 20


def _limit_resources() -> None:
    for kind, limit in (
        (resource.RLIMIT_AS, MEMORY_LIMIT),
        (resource.RLIMIT_FSIZE, FILE_SIZE_LIMIT),
        (resource.RLIMIT_CORE, 0),
    ):
        # This fails only where the sandbox has set a lower limit already.
        with contextlib.suppress(ValueError):
            resource.setrlimit(kind, (limit, limit))


def run_python(
    arguments: Sequence[str], root: Path, stdin: bytes = b"", limit_s: float = TIME_LIMIT_S
) -> int | None:
    """Runs Python in a folder from `on_disk`. Returns the exit status, or None on a timeout.

    The output is dropped, since anything that the child prints may be the model's.
    """
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(root.parent),
        "TMPDIR": str(root.parent),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
    }
    child = subprocess.Popen(
        [os.environ["MMBT_RUN"], sys.executable, "-S", *arguments],
        cwd=root,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=_limit_resources,
    )
    # A timeout on communicate() itself polls, which adds up over dozens of short runs.
    waiter = threading.Thread(target=child.communicate, args=(stdin,))
    waiter.start()
    waiter.join(limit_s)
    timed_out = waiter.is_alive()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    waiter.join()
    return None if timed_out else child.returncode
