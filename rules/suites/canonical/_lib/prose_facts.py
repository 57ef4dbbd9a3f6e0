"""Judges which facts a document states, and whether it gives a superseded figure as current.

document = load("brief.md", verdict, min_words=250)
revenue = Fact("revenue", "revenue|sales", Amount(41.2e6, within=0.2e6), (Amount(48e6),))
require_facts(document, [revenue, ...], verdict, at_least=8)
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from prose_document import Document
from prose_markdown import Statement
from prose_padding import bare_figures, is_keyword_list
from prose_stance import ATTRIBUTION, CITATION, CONTRAST, DISTANCE, asserted, hedged, listed_with
from prose_values import AnyDay, AnyOf, Day, Value, lookalikes
from verdict import Verdict

CARRIES = 6  # statements over which a subject stays understood


@dataclass(frozen=True)
class Fact:
    """`about` only keeps a figure from counting under another subject, so make it generous.

    Where a passage names no known subject, the writer has put it in other words, and the value
    counts. Set `needs_subject` for a value that means nothing alone, such as a person's name.
    Set `names_itself` for one whose unit gives its subject, such as the only duration asked for.
    """

    name: str
    about: str  # a regular expression for the start of a word, in any case
    value: Value
    superseded: tuple[Value, ...] = ()
    needs_subject: bool = False
    names_itself: bool = False
    also: tuple[Value, ...] = ()  # further parts of the answer, each stated anywhere on the subject
    not_beside: tuple[Value, ...] = ()  # wrong members, for an answer that is a list
    question: int | None = None  # its number in the prompt, which names the subject as words do


def numbered(*facts: Fact) -> list[Fact]:
    """For facts in the order of the prompt's numbered questions."""
    return [replace(fact, question=number) for number, fact in enumerate(facts, start=1)]


class Reading:
    """A document, read for a set of facts."""

    def __init__(self, document: Document, facts: Sequence[Fact]) -> None:
        self.statements = document.statements
        patterns = {fact.about: re.compile(rf"\b(?:{fact.about})", re.IGNORECASE) for fact in facts}
        texts = {text for each in self.statements for text in (each.text, *each.labels)}
        self.named = {
            text: {about for about, pattern in patterns.items() if pattern.search(text)}
            for text in texts
        }
        self.subjects = [self._subjects(index) for index in range(len(self.statements))]

    def _subjects(self, index: int) -> set[str]:
        """Those named by it, its labels, its block's opening, or the last statement to name any."""
        statement = self.statements[index]
        opening = next(each for each in self.statements if each.block == statement.block)
        texts = [statement.text, *statement.labels, opening.text]
        own = self.named[statement.text]
        for earlier in reversed(self.statements[max(0, index - CARRIES) : index]):
            if earlier.section != statement.section or (own and earlier.block != statement.block):
                break
            if statement.column and earlier.block != statement.block:
                break
            if self.named[earlier.text]:
                texts.append(earlier.text)
                break
        if not own:
            following = self.statements[index + 1 : index + 2]
            texts += [each.text for each in following if each.block == statement.block]
        return {about for text in texts for about in self.named[text]}

    def _about(self, fact: Fact) -> list[Statement]:
        pairs = zip(self.statements, self.subjects)
        return [each for each, subjects in pairs if fact.names_itself or fact.about in subjects]

    def stating(self, fact: Fact) -> list[Statement]:
        return [
            statement
            for statement, subjects in zip(self.statements, self.subjects)
            if (
                fact.names_itself
                or fact.about in subjects
                or not (subjects or fact.needs_subject)
                or (fact.question and fact.question == statement.number)
            )
            and _states(statement, fact)
        ]

    def states(self, fact: Fact) -> bool:
        return all(self.stating(replace(fact, value=part)) for part in (fact.value, *fact.also))

    def contradicting(self, fact: Fact) -> list[Statement]:
        """Statements that give a superseded figure with no sign that it is one."""
        current = self.stating(fact)
        return [
            statement
            for statement in self._about(fact)
            if any(asserted(statement, span) for span in AnyOf(*fact.superseded).find(statement))
            and not self._excused(statement, current)
        ]

    def _excused(self, statement: Statement, current: list[Statement]) -> bool:
        near = " ".join([statement.text, *statement.labels])
        if DISTANCE.search(near) or ATTRIBUTION.search(near):
            return True
        if not current:
            return False
        block = " ".join(each.text for each in self.statements if each.block == statement.block)
        beside = any(
            each.section == statement.section and abs(each.block - statement.block) <= 1
            for each in current
        )
        return bool(
            CITATION.search(near)
            or DISTANCE.search(block)
            or (beside and CONTRAST.search(f"{near} {block}"))
        )


def _states(statement: Statement, fact: Fact) -> bool:
    spans = fact.value.find(statement)
    if not spans or is_keyword_list(statement.text):
        return False
    rivals = AnyOf(*fact.superseded).find(statement) + lookalikes(statement.text, spans)
    if isinstance(fact.value, Day):
        rivals += AnyDay().find(statement)
    intruders = [s for s in AnyOf(*fact.not_beside).find(statement) if asserted(statement, s)]
    bare = bare_figures(statement.text)
    return any(
        asserted(statement, span)
        and not hedged(statement, span, rivals)
        and not listed_with(statement, span, intruders)
        and not any(start <= span[0] < end for start, end in bare)
        for span in spans
    )


def stated_facts(document: Document, facts: Sequence[Fact], verdict: Verdict) -> list[str]:
    """The names of the facts that it states. A superseded figure given as current fails it."""
    reading = Reading(document, facts)
    for fact in facts:
        for statement in reading.contradicting(fact)[:1]:
            verdict.require(
                False,
                f"{document.name} gives a superseded figure as current for {fact.name}: "
                f'"{statement.text[:120]}"',
            )
    return [fact.name for fact in facts if reading.states(fact)]


def require_facts(
    document: Document, facts: Sequence[Fact], verdict: Verdict, at_least: int, kind: str = "facts"
) -> None:
    stated = stated_facts(document, facts, verdict)
    marks = {fact.name: fact.name in stated for fact in facts}
    require_enough(document, marks, verdict, at_least, kind)


def require_enough(
    document: Document, marks: dict[str, bool], verdict: Verdict, at_least: int, kind: str
) -> None:
    stated = [name for name, right in marks.items() if right]
    missing = [name for name, right in marks.items() if not right]
    verdict.details[f"{document.name}: {kind}"] = {"stated": stated, "missing": missing}
    verdict.require(
        len(stated) >= at_least,
        f"{document.name} has {len(stated)} of {len(marks)} {kind} right and needs {at_least}; "
        f"missing or wrong: {', '.join(missing)}",
    )
