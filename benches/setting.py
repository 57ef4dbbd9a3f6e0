"""What one run of the benchmark is set to do, and where."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from .server import Server
from .timing import Stopwatch


@dataclass(frozen=True)
class Scale:
    cells: tuple[int, ...] = (120, 1200, 12000)
    agent_cells: int = 24
    agent_slots: int = 8
    agent_turns: int = 10
    busy_slots: int = 64
    busy_cells: int = 384
    busy_turn_s: float = 0.2
    cluster_cells: int = 192
    cluster_replicas: tuple[int, ...] = (1, 2, 3, 4)
    weights_bytes: int = 4 << 30
    workspace_bytes: int = 5 * 10**9
    # As many as GSM8K has.
    items: int = 1319
    counted_items: int = 5000
    # The growth table takes each of these, and ten times as many.
    turns: int = 100
    files: int = 2000
    growing_items: int = 10_000


# Enough to show that the harness works, and too little to mean anything.
SMOKE = Scale(
    cells=(24, 240),
    agent_cells=12,
    agent_slots=2,
    agent_turns=2,
    busy_slots=4,
    busy_cells=12,
    busy_turn_s=0.02,
    cluster_cells=4,
    cluster_replicas=(1, 2),
    weights_bytes=16 << 20,
    workspace_bytes=10**6,
    items=20,
    counted_items=20,
    turns=2,
    files=5,
    growing_items=4,
)


@dataclass(frozen=True)
class Setting:
    mmbt: Path
    work: Path
    scale: Scale
    peers: frozenset[str]
    # In place of each row's own number.
    repeats: int | None
    stopwatch: Stopwatch
    instant: Server

    def repeats_or(self, usual: int) -> int:
        return self.repeats or usual

    def empty_folder(self, name: str) -> Path:
        folder = self.work / name
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir()
        return folder


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
