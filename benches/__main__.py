"""Times mmbt and its peers on the same work. A missed target is a result, and exits 0."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from . import work
from .asking import Asking
from .building import Building
from .campaigns import Mmbt
from .cluster import replicas
from .pinning import pinning
from .running import Running
from .server import Server
from .setting import SMOKE, Scale, Setting
from .table import Tables, hardware
from .timing import Failure, Stopwatch, say

PACKAGES = {"snakemake": "snakemake", "dvc": "dvc", "inspect": "inspect-ai"}
PEERS = ["ninja", *PACKAGES, "lm-eval"]
ROWS: dict[str, Callable[[Building, Running], None]] = {
    "noop": lambda building, _: building.nothing_to_do(),
    "regrade": lambda building, _: building.regrade(),
    "agent": lambda _, running: running.agent(),
    "slots": lambda _, running: running.slots("write_file"),
    "shells": lambda _, running: running.slots("bash"),
    "replicas": lambda _, running: replicas(running.setting, running.tables),
    "pin": lambda building, _: pinning(building.setting, building.tables),
    "verify": lambda building, _: building.verify(),
    "memory": lambda building, _: building.peak_memory(),
    "workspace": lambda _, running: running.large_workspace(),
    "items": lambda building, _: Asking(building.setting, building.tables).items(),
    "rescore": lambda building, _: Asking(building.setting, building.tables).rescore(),
    "datasets": lambda building, _: Asking(building.setting, building.tables).datasets(),
    "cells": lambda building, _: building.growth_in_cells(),
    "turns": lambda _, running: running.growth_in_turns(),
    "files": lambda _, running: running.growth_in_files(),
    "ledger": lambda building, _: building.growth_in_ledger(),
}


def one_of(names: list[str]) -> Callable[[str], str]:
    def checked(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"`{name}` is none of {', '.join(names)}")
        return name

    return checked


def peer_list(typed: str) -> frozenset[str]:
    return frozenset(map(one_of([*PEERS, "none"]), typed.split(","))) - {"none"}


def size_list(typed: str) -> tuple[int, ...]:
    sizes, families = sorted({int(size) for size in typed.split(",")}), len(work.FAMILIES)
    if any(cells % families or cells < 2 * families for cells in sizes):
        raise argparse.ArgumentTypeError(f"a size is a multiple of {families}, from {2 * families}")
    return tuple(sizes)


def positive(typed: str) -> int:
    if int(typed) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(typed)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("rows", nargs="*", type=one_of(list(ROWS)), help=f"{', '.join(ROWS)}; by default, all")
    add("--mmbt", type=Path, required=True, metavar="PATH", help="the binary to time")
    add("--sizes", type=size_list, metavar="N,N", help="numbers of cells")
    add("--peers", type=peer_list, help=f"{','.join(PEERS)} or none")
    add("--repeats", type=positive, metavar="N", help="in place of each row's own number")
    add("--work", type=Path, metavar="DIR", help="keep the campaigns here between runs")
    add("--remake", action="store_true", help="make mmbt's kept campaigns anew")
    add("--smoke", action="store_true", help="tiny sizes and only ninja, to test the harness")
    arguments = parser.parse_args()
    if arguments.peers is None:
        arguments.peers = frozenset(["ninja"] if arguments.smoke else PEERS)
    return arguments


def versions(setting: Setting) -> str:
    def of(*command: str | Path) -> str:
        return subprocess.check_output(command, text=True).strip()

    found = [of(setting.mmbt, "--version"), " ".join(of("openssl", "version").split()[:2])]
    if "ninja" in setting.peers:
        found.append(f"ninja {of('ninja', '--version')}")
    if "lm-eval" in setting.peers and (program := shutil.which("lm_eval")):
        # It has an environment of its own.
        asked = "from importlib import metadata; print(metadata.version('lm_eval'))"
        found.append(f"lm-eval {of(Path(program).with_name('python'), '-c', asked)}")
    packages = [package for peer, package in PACKAGES.items() if peer in setting.peers]
    return ", ".join(found + [f"{package} {metadata.version(package)}" for package in packages])


def run(arguments: argparse.Namespace, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    scale = SMOKE if arguments.smoke else Scale()
    setting = Setting(
        mmbt=arguments.mmbt.resolve(),
        work=folder,
        scale=replace(scale, cells=arguments.sizes or scale.cells),
        peers=arguments.peers,
        repeats=arguments.repeats,
        stopwatch=Stopwatch(folder),
        instant=Server(),
    )
    heading = f"{hardware(folder)}.\n{versions(setting)}.\n"
    if arguments.remake:
        for cells in setting.scale.cells:
            Mmbt(setting, cells).mark.unlink(missing_ok=True)
    tables = Tables()
    building, running = Building(setting, tables), Running(setting, tables)
    for row in arguments.rows or ROWS:
        say(f"== {row}")
        ROWS[row](building, running)
    print(f"\n{heading}\n{tables.render()}", end="")


def main() -> None:
    arguments = parse_arguments()
    try:
        if arguments.work:
            return run(arguments, arguments.work.resolve())
        # Not in /tmp, which may be in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(prefix=".bench-", dir=".") as folder:
            run(arguments, Path(folder).resolve())
    except (
        Failure,
        OSError,
        subprocess.CalledProcessError,
        metadata.PackageNotFoundError,
    ) as error:
        sys.exit(f"error: {error}")


main()
