"""The figures as Markdown tables, each with its target and whether that was met."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .timing import Cost, say

GROWTH = 10


def duration(seconds: float) -> str:
    value, unit = (seconds * 1000, "ms") if seconds < 1 else (seconds, "s")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def memory(mib: float) -> str:
    return f"{mib:.1f} MiB"


def size(count: int) -> str:
    units = [(1 << 30, "GiB"), (10**9, "GB"), (1 << 20, "MiB"), (10**6, "MB"), (1, "bytes")]
    return next(f"{count // unit} {name}" for unit, name in units if count % unit == 0)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["-" * width for width in widths]
    lines = [rows[0], rule, *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def hardware(folder: Path) -> str:
    processors = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", processors)
    has_sha = re.search(r"\b(sha_ni|sha2)\b", processors)
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    disk = subprocess.check_output(["df", "--output=fstype", folder], text=True).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {name[1] if name else platform.machine()} "
        f"{'with' if has_sha else 'without'} SHA extensions, {gib:.0f} GiB, {disk}, "
        f"Linux {platform.release()}"
    )


@dataclass
class Tables:
    speed: list[list[str]] = field(default_factory=list)
    growth: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, work: str, own: str, peer: str, target: str, is_met: bool | None) -> None:
        self.speed.append([work, own, peer, target, "" if is_met is None else verdict(is_met)])
        say("  ".join(filter(None, self.speed[-1])))

    def alone(self, work: str, own: Cost) -> None:
        self.add(work, f"{duration(own.seconds)}, {memory(own.peak_mib)}", "left out", "", None)

    def compare(self, work: str, own: Cost, name: str, peer: Cost, most: float | None) -> None:
        """`most` is the share of the peer's time that mmbt may take, where there is a target."""
        share = own.seconds / peer.seconds
        ratio = f"{1 / share:.1f}x faster" if share < 0.5 else f"{share:.2f}x its time"
        target = ""
        if most is not None:
            target = f"{1 / most:g}x faster" if most < 1 else f"at most {most:g}x its time"
        self.add(
            work,
            duration(own.seconds),
            f"{name} {duration(peer.seconds)}; mmbt: {ratio}",
            target,
            None if most is None else share <= most,
        )

    def compare_memory(self, own: Cost, name: str, peer: Cost, fewer: int | None) -> None:
        """For the work of the row above. mmbt may take one part in `fewer` of the peer's peak."""
        times = peer.peak_mib / own.peak_mib
        self.add(
            "The same: memory",
            memory(own.peak_mib),
            f"{name} {memory(peer.peak_mib)}; mmbt: 1/{times:.1f} of that",
            "" if fewer is None else f"1/{fewer}",
            None if fewer is None else times >= fewer,
        )

    def grow(self, work: str, sizes: Sequence[int], usual: Cost, tenfold: Cost) -> None:
        time, peak = tenfold.seconds / usual.seconds, tenfold.peak_mib / usual.peak_mib
        self.growth.append(
            [
                work,
                " to ".join(f"{count:,}" for count in sizes),
                f"{duration(usual.seconds)} to {duration(tenfold.seconds)}: {time:.1f}x",
                f"{memory(usual.peak_mib)} to {memory(tenfold.peak_mib)}: {peak:.1f}x",
                verdict(max(time, peak) <= min(GROWTH, sizes[1] / sizes[0])),
            ]
        )
        say("  ".join(self.growth[-1]))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def render(self) -> str:
        headed = [
            (["Work", "mmbt", "Peer", "Target", "Result"], self.speed),
            (["Growth in", "Size", "Time", "Peak memory", "No faster than the size"], self.growth),
        ]
        tables = [markdown([heading, *rows]) for heading, rows in headed if rows]
        return "\n".join([*tables, "".join(f"- {note}\n" for note in self.notes)])
