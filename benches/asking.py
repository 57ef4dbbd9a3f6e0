"""The rows in which a data set is asked, scored again, and grown."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .harnesses import SLOTS, BareClient, Harness, Inspect, LmEval, MmbtItems
from .server import Server
from .setting import Setting
from .table import GROWTH, Tables, duration, memory
from .timing import Cost, interleaved

MOST_FILES = 100
MOST_LINES = 60
MOST_MIB = 200
STEPS: dict[str, Callable[[MmbtItems], Cost]] = {
    "first build": MmbtItems.ask,
    "nothing to do": MmbtItems.do_nothing,
    "verify": MmbtItems.verify,
    "one answer edited": MmbtItems.edit_answer,
}


class Asking:
    def __init__(self, setting: Setting, tables: Tables) -> None:
        self.setting = setting
        self.scale = setting.scale
        self.tables = tables

    def beside_client(self, work: str, costs: dict[str, Cost]) -> None:
        own, client = costs[MmbtItems.tool].seconds, costs[BareClient.tool].seconds
        most = 1.5 * client + 1
        target = f"at most 1.5x its time and 1 s: {duration(most)}"
        peer = f"{BareClient.tool} {duration(client)}"
        self.tables.add(work, duration(own), peer, target, own <= most)

    def take_turns(self, harnesses: list[Harness]) -> dict[str, Cost]:
        steps = {harness.tool: harness.ask for harness in harnesses}
        return interleaved(steps, self.setting.repeats_or(3))

    def items(self) -> None:
        setting, items = self.setting, self.scale.items
        work = f"{items:,} items, {SLOTS} at once"
        # The client comes next after mmbt, whose requests it takes.
        harnesses = [MmbtItems(setting, items), BareClient(setting, items)]
        if "lm-eval" in setting.peers:
            harnesses.append(LmEval(setting, items))
        if "inspect" in setting.peers:
            harnesses.append(Inspect(setting, items))
        costs = self.take_turns(harnesses)

        own = costs[MmbtItems.tool]
        if peer := costs.get(LmEval.tool):
            self.tables.compare(work, own, LmEval.tool, peer, most=1 / 10)
            self.tables.compare_memory(own, LmEval.tool, peer, fewer=5)
        if peer := costs.get(Inspect.tool):
            self.tables.compare(work, own, Inspect.tool, peer, most=None)
            self.tables.compare_memory(own, Inspect.tool, peer, fewer=None)
        self.beside_client(work, costs)

        server = Server(streams_words=True)
        pair = [MmbtItems(setting, items, server), BareClient(setting, items, server)]
        self.beside_client("The same, with an event for each word", self.take_turns(pair))

    def rescore(self) -> None:
        items = self.scale.items
        own, peer = MmbtItems(self.setting, items), Inspect(self.setting, items)
        has_peer = "inspect" in self.setting.peers
        own.ask()
        if has_peer:
            peer.evaluate("--no-score")

        edits = [
            ("one answer", own.edit_answer, peer.score_numbers),
            ("the scorer", own.edit_scorer, peer.score_estimates),
        ]
        for edited, own_step, peer_step in edits:
            work = f"{items:,} items scored again, {edited} edited"
            steps = {own.tool: own_step}
            if has_peer:
                steps[peer.tool] = peer_step
            costs = interleaved(steps, self.setting.repeats_or(3))
            if has_peer:
                self.tables.compare(
                    work, costs[own.tool], "inspect score", costs[peer.tool], 1 / 50
                )
            else:
                self.tables.alone(work, costs[own.tool])

    def count_output(self) -> None:
        own = MmbtItems(self.setting, self.scale.counted_items)
        own.ask()
        lines = len(self.setting.stopwatch.output().splitlines())
        files = sum(path.is_file() for path in own.project.published.rglob("*"))
        counts = [("published files", files, MOST_FILES), ("printed lines", lines, MOST_LINES)]
        for what, count, most in counts:
            work = f"{own.items:,} items: {what}"
            self.tables.add(work, str(count), "", f"at most {most}", count <= most)

    def datasets(self) -> None:
        self.count_output()
        sizes = [self.scale.growing_items, self.scale.growing_items * GROWTH]
        usual, tenfold = (MmbtItems(self.setting, items) for items in sizes)
        for name, step in STEPS.items():
            steps = {"usual": partial(step, usual), "tenfold": partial(step, tenfold)}
            costs = interleaved(steps, self.setting.repeats_or(3))
            cost = costs["tenfold"]
            self.tables.grow(f"Items: {name}", sizes, costs["usual"], cost)
            self.tables.add(
                f"Memory, {tenfold.items:,} items: {name}",
                f"{memory(cost.peak_mib)}, in {duration(cost.seconds)}",
                "",
                f"under {MOST_MIB} MiB",
                cost.peak_mib < MOST_MIB,
            )
