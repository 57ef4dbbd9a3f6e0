"""The data set that every harness is given: word problems, and a chat model's replies to them."""

from __future__ import annotations

import json
from pathlib import Path

# What a scorer may read in a reply. The two are right for other items, so they give other scores.
ANSWER_PATTERN = r"Answer: (\d+)"
ESTIMATE_PATTERN = r"first estimate is (\d+)"
WRONG_ANSWER_STEP = 4
RIGHT_ESTIMATE_STEP = 3


def _terms(item: int) -> tuple[int, int, int]:
    return 12 + item % 89, 20 + item // 89, 3 + item % 17


def question(item: int) -> str:
    """About 230 characters. The mean in GSM8K is 240."""
    crates, jars, broken = _terms(item)
    return (
        f"[sum {item}] A farm shop takes in {crates} crates on Monday morning, and each crate "
        f"holds {jars} jars of honey. While the shelves are being filled, {broken} of the jars "
        "fall and break. How many jars of honey does the shop have left to sell that week?"
    )


def answer(item: int) -> int:
    crates, jars, broken = _terms(item)
    return crates * jars - broken


def reply(item: int) -> str:
    """About 830 characters, with the steps and the Markdown that chat models write."""
    crates, jars, broken = _terms(item)
    estimate = answer(item) + (0 if item % RIGHT_ESTIMATE_STEP == 0 else 5)
    left = answer(item) + (10 if item % WRONG_ANSWER_STEP == 0 else 0)
    return (
        "To find how many jars of honey the shop has left, we need the number that it took in, "
        f"and the number that it lost. My first estimate is {estimate}, but let us work through "
        "the problem step by step.\n\n"
        "### Step 1: Count the jars that were delivered\n\n"
        f"The shop takes in **{crates} crates**, and each crate holds **{jars} jars**. Since "
        "every crate holds the same number, we multiply:\n\n"
        f"\\[\n{crates} \\times {jars} = {crates * jars}\n\\]\n\n"
        "### Step 2: Take away the jars that broke\n\n"
        f"While the shelves were being filled, **{broken} jars** fell and broke. Those cannot be "
        "sold, so we subtract them from the jars that were delivered:\n\n"
        f"\\[\n{crates * jars} - {broken} = {left}\n\\]\n\n"
        "### Step 3: Check the result\n\n"
        "The result is a little less than the delivery, which makes sense, since only a few jars "
        "were lost and none had been sold yet.\n\n"
        f"So the shop has **{left} jars** of honey left to sell that week.\n\n"
        f"Answer: {left}"
    )


def right_answers(items: int) -> int:
    return items - items // WRONG_ANSWER_STEP


def right_estimates(items: int) -> int:
    return items // RIGHT_ESTIMATE_STEP


def write_table(path: Path, items: int, first_answer: int | None = None) -> None:
    """`first_answer` takes the place of the true one, which the first item's reply gives."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as table:
        for item in range(1, items + 1):
            target = first_answer if item == 1 and first_answer else answer(item)
            print(
                json.dumps({"id": item, "input": question(item), "target": str(target)}), file=table
            )
