"""One data set in each harness, and the checked steps that are timed on it."""

from __future__ import annotations

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from . import sums
from .campaigns import PEERS
from .project import NAME, Project
from .server import Server
from .setting import Setting, write
from .timing import Cost, require

SLOTS = 16
TABLE = "questions.jsonl"


class Harness(ABC):
    tool: str

    def __init__(self, setting: Setting, items: int, server: Server | None = None) -> None:
        self.setting = setting
        self.items = items
        self.server = server or setting.instant
        self.root = setting.work / f"items-{type(self).__name__.lower()}-{items}"

    @abstractmethod
    def ask(self) -> Cost:
        """A whole command in an empty folder, which asks every item."""

    def check_passes(self, found: int, wanted: int) -> None:
        require(found == wanted, f"{self.root}: {self.tool} passed {found} items, not {wanted}")

    @contextmanager
    def asking_each_once(self) -> Iterator[None]:
        self.server.take_served()
        yield
        asked = len(self.server.served)
        require(asked == self.items, f"{self.tool} asked {asked} questions, not {self.items}")

    @contextmanager
    def asking_nothing(self) -> Iterator[None]:
        before = self.server.chats
        yield
        sent = self.server.chats - before
        require(sent == 0, f"{self.tool} sent {sent} chats, where it needed none")


class MmbtItems(Harness):
    tool = "mmbt"

    def __init__(self, setting: Setting, items: int, server: Server | None = None) -> None:
        super().__init__(setting, items, server)
        self.project = Project(setting, self.root)
        self.suite = self.root / "rules/suites" / NAME

    def write_rules(self, score: object = "number", first_answer: int | None = None) -> None:
        sums.write_table(self.suite / TABLE, self.items, first_answer)
        templates = {"prompt": "{{ input }}", "answer": "{{ target }}"}
        definition = {"data": TABLE, "id": "id", **templates, "score": score}
        write(self.suite / "dataset.yaml", json.dumps(definition))

    def ask(self) -> Cost:
        self.setting.empty_folder(self.root.name)
        self.project.write_pipeline(self.server.url, SLOTS, replicates=1)
        self.write_rules()
        with self.asking_each_once():
            return self.project.measure(self.items, sums.right_answers(self.items))

    def rebuild(self, passes: int) -> Cost:
        with self.asking_nothing():
            cost = self.project.mmbt("build")
        self.check_passes(self.project.score()["raw"], passes)
        return cost

    def do_nothing(self) -> Cost:
        grades = self.project.published / "grades" / NAME / "1.jsonl"
        written = grades.stat().st_ctime_ns
        cost = self.rebuild(self.project.score()["raw"])
        require(grades.stat().st_ctime_ns == written, f"{grades} was written again")
        return cost

    def undo_edit(self) -> None:
        self.write_rules()
        self.rebuild(sums.right_answers(self.items))

    # With the clock in each edit, no cache has seen it.
    def edit_answer(self) -> Cost:
        self.undo_edit()
        self.write_rules(first_answer=time.time_ns() // 10**6)
        return self.rebuild(sums.right_answers(self.items) - 1)

    def edit_scorer(self) -> Cost:
        self.undo_edit()
        self.write_rules(score={"regex": f"{sums.ESTIMATE_PATTERN}(?:edit{time.time_ns()})?"})
        return self.rebuild(sums.right_estimates(self.items))

    def verify(self) -> Cost:
        with self.asking_nothing():
            return self.project.mmbt("verify")


class BareClient(Harness):
    """Sends again the very requests that the last harness sent to this server."""

    tool = "A bare client"

    def ask(self) -> Cost:
        self.setting.empty_folder(self.root.name)
        bodies = [served.question for served in self.server.served]
        (self.root / "requests").write_bytes(b"\0".join(bodies))
        command = ["python3", "-I", "-S", str(PEERS / "bare_client.py")]
        arguments = [str(self.server.port), str(SLOTS), "requests"]
        with self.asking_each_once():
            return self.setting.stopwatch.time([*command, *arguments], self.root)


class LmEval(Harness):
    tool = "lm-evaluation-harness"
    OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}

    def write_task(self) -> None:
        steps = [
            {"function": "regex", "regex_pattern": sums.ANSWER_PATTERN},
            {"function": "take_first"},
        ]
        task = {
            "task": NAME,
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": TABLE}},
            "test_split": "test",
            "output_type": "generate_until",
            "doc_to_text": "input",
            "doc_to_target": "target",
            "metric_list": [{"metric": "exact_match"}],
            "filter_list": [{"name": "number", "filter": steps}],
        }
        write(self.root / "tasks" / f"{NAME}.yaml", json.dumps(task))

    def ask(self) -> Cost:
        sums.write_table(self.setting.empty_folder(self.root.name) / TABLE, self.items)
        self.write_task()
        model = f"model=stand-in,base_url={self.server.url}/chat/completions,num_concurrent={SLOTS}"
        command = ["lm_eval", "run", "--model", "local-chat-completions", "--model_args", model]
        command += ["--apply_chat_template", "--include_path", "tasks", "--tasks", NAME]
        command += ["--log_samples", "--output_path", "out"]
        with self.asking_each_once():
            cost = self.setting.stopwatch.time(command, self.root, self.OFFLINE)

        [results] = (self.root / "out").rglob("results_*.json")
        share = json.loads(results.read_text())["results"][NAME]["exact_match,number"]
        self.check_passes(round(share * self.items), sums.right_answers(self.items))
        return cost


class Inspect(Harness):
    tool = "Inspect AI"

    def run(self, *arguments: str) -> Cost:
        environment = {"STANDIN_BASE_URL": self.server.url, "STANDIN_API_KEY": "none"}
        return self.setting.stopwatch.time(["inspect", *arguments], self.root, environment)

    def log(self) -> str:
        [log] = (self.root / "logs").glob("*.eval")
        return str(log)

    def passes(self, log: str) -> int:
        self.run("log", "dump", "--header-only", log)
        results = json.loads(self.setting.stopwatch.output())["results"]
        [score] = results["scores"]
        return round(float(score["metrics"]["accuracy"]["value"]) * self.items)

    def evaluate(self, *flags: str) -> Cost:
        sums.write_table(self.setting.empty_folder(self.root.name) / TABLE, self.items)
        write(self.root / "task.py", (PEERS / "inspect_items.py").read_text())
        model = ["--model", "openai-api/standin/stand-in", "--max-connections", str(SLOTS)]
        quiet = ["--display", "none", "--no-log-realtime"]
        with self.asking_each_once():
            return self.run("eval", "task.py", *model, *quiet, *flags)

    def ask(self) -> Cost:
        cost = self.evaluate()
        self.check_passes(self.passes(self.log()), sums.right_answers(self.items))
        return cost

    def score(self, scorer: str, argument: str, passes: int) -> Cost:
        scored = self.root / "scored.eval"
        scored.unlink(missing_ok=True)
        flags = ["--scorer", scorer, "-S", argument, "--action", "overwrite", "--display", "none"]
        with self.asking_nothing():
            cost = self.run("score", self.log(), *flags, "--output-file", str(scored))
        self.check_passes(self.passes(str(scored)), passes)
        return cost

    def score_numbers(self) -> Cost:
        return self.score("match", "numeric=true", sums.right_answers(self.items))

    def score_estimates(self) -> Cost:
        argument = f"pattern={sums.ESTIMATE_PATTERN}"
        return self.score("pattern", argument, sums.right_estimates(self.items))
