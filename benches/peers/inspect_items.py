"""The task of the items row in Inspect AI. It is copied to the folder of questions.jsonl."""

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match


@task
def sums() -> Task:
    return Task(json_dataset("questions.jsonl"), scorer=match(numeric=True))
