"""The rows in which a model works: each times a whole first build in an empty project."""

from __future__ import annotations

import shutil
import statistics
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate

from . import work
from .building import MOST_MIB
from .campaigns import PEERS
from .project import Project
from .server import Served, Server
from .setting import Setting
from .table import GROWTH, Tables, duration, memory, size
from .timing import Cost, interleaved, require


def last_line(turns: int) -> str:
    return f"turn {turns - 1}\n"


def require_turns(served: list[Served], cells: int, turns: int) -> None:
    wanted = cells * (turns + 1)
    require(len(served) == wanted, f"the server was asked for {len(served)} replies, not {wanted}")


def busy_share(served: list[Served], slots: int) -> float:
    """Of the slots' time from the first request until the last cell's first, when none waits."""
    changes = sorted([(turn.began, 1) for turn in served] + [(turn.ended, -1) for turn in served])
    most = max(accumulate(change for _, change in changes))
    require(most <= slots, f"{most} requests were in flight on {slots} slots")
    starts = [turn.began for turn in served if turn.turn == 0]
    first, last = min(starts), max(starts)
    busy = sum(min(turn.ended, last) - turn.began for turn in served if turn.began < last)
    return busy / (slots * (last - first))


class Running:
    def __init__(self, setting: Setting, tables: Tables) -> None:
        self.setting = setting
        self.scale = setting.scale
        self.tables = tables

    def own_cells(self, server: Server, tool: str, cells: int, slots: int, turns: int) -> Cost:
        project = Project(self.setting, self.setting.empty_folder("turns"))
        families = work.FAMILIES[:cells]
        replicates = cells // len(families)
        project.write_pipeline(server.url, slots, replicates, limits={"turns": turns + 1})
        for family in families:
            check = {"file": "turns.txt", "contains": last_line(turns)}
            project.write_task(family, work.prompt(tool, turns), check)
        server.take_served()
        cost = project.measure(cells, passes=cells)
        require_turns(server.served, cells, turns)
        return cost

    def inspect_cells(self, cells: int, slots: int, turns: int) -> Cost:
        server, stopwatch = self.setting.instant, self.setting.stopwatch
        arguments = [str(cells), str(slots), work.prompt("bash", turns), last_line(turns)]
        server.take_served()
        cost = stopwatch.time(
            ["python3", str(PEERS / "inspect_cells.py"), *arguments],
            self.setting.empty_folder("inspect"),
            {"STANDIN_BASE_URL": server.url, "STANDIN_API_KEY": "none"},
        )
        said = stopwatch.output()
        require(f"success {cells} passed" in said, f"Inspect AI did not pass every cell:\n{said}")
        require_turns(server.served, cells, turns)
        return cost

    def agent(self) -> None:
        sizes = (self.scale.agent_cells, self.scale.agent_slots, self.scale.agent_turns)
        shown = "{} cells on {} slots, {} shell turns each".format(*sizes)
        steps = {"mmbt": partial(self.own_cells, self.setting.instant, "bash", *sizes)}
        if "inspect" in self.setting.peers:
            steps["inspect"] = partial(self.inspect_cells, *sizes)
        costs = interleaved(steps, self.setting.repeats_or(3))
        own, peer = costs["mmbt"], costs.get("inspect")
        if peer is None:
            return self.tables.alone(shown, own)
        self.tables.compare(shown, own, "Inspect AI", peer, most=1 / 10)
        self.tables.compare_memory(own, "Inspect AI", peer, fewer=5)
        self.tables.note(
            "mmbt used bubblewrap; Inspect AI its `local` sandbox, which confines nothing."
        )

    def slots(self, tool: str) -> None:
        scale, shares = self.scale, []
        server = Server(scale.busy_turn_s)
        for _ in range(self.setting.repeats_or(3)):
            self.own_cells(server, tool, scale.busy_cells, scale.busy_slots, scale.agent_turns)
            shares.append(busy_share(server.served, scale.busy_slots))
        held = statistics.mean(turn.ended - turn.began for turn in server.served)
        shown = f"{scale.busy_slots} slots kept busy, {duration(held)} a turn, calling `{tool}`"
        share = statistics.median(shares)
        self.tables.add(shown, f"{share:.1%}", "the limit is 100%", "at least 95%", share >= 0.95)

    def one_command(self, command: str, check: Mapping[str, object]) -> Cost:
        """The check runs on the archive's copy, so it passes only if that is whole."""
        project = Project(self.setting, self.setting.empty_folder("workspace"))
        project.write_pipeline(self.setting.instant.url, slots=1, replicates=1)
        project.write_task("fill", f"[run {command}]", check)
        cost = project.measure(cells=1, passes=1)
        shutil.rmtree(project.root)
        return cost

    def large_workspace(self) -> None:
        count = self.scale.workspace_bytes
        command = f"yes $(seq 1000) | head -c {count} > large.txt"
        cost = self.one_command(command, {"run": f"test $(stat -c %s large.txt) = {count}"})
        self.tables.add(
            f"Memory, a workspace of {size(count)}",
            f"{memory(cost.peak_mib)}, in {duration(cost.seconds)}",
            "",
            f"under {MOST_MIB} MiB",
            cost.peak_mib < MOST_MIB,
        )

    def growth_in_turns(self) -> None:
        def cells(turns: int) -> Cost:
            return self.own_cells(self.setting.instant, "bash", cells=2, slots=2, turns=turns)

        self.grow("Turns of a cell", self.scale.turns, cells)

    def growth_in_files(self) -> None:
        def cell(files: int) -> Cost:
            command = f"for n in $(seq {files}); do echo $n > file$n; done"
            return self.one_command(command, {"run": f"test $(ls | wc -l) = {files}"})

        self.grow("Files in a workspace", self.scale.files, cell)

    def grow(self, what: str, usual: int, step: Callable[[int], Cost]) -> None:
        steps = {"usual": partial(step, usual), "tenfold": partial(step, usual * GROWTH)}
        costs = interleaved(steps, self.setting.repeats_or(3))
        self.tables.grow(what, [usual, usual * GROWTH], costs["usual"], costs["tenfold"])
