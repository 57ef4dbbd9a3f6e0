"""Tells whether a statement asserts a value, or denies it, dates it or hedges it.

Doubt goes to the writer. The cues that take a right answer away are few and must touch the value
("could not log in for 3 hours" denies nothing); those that excuse an old figure are many and may
stand anywhere near it.
"""

from __future__ import annotations

import re

from prose_markdown import Statement
from prose_values import Span

REACH = 120  # characters either side of a value

_ROUGHLY = r"(?:(?:about|around|roughly|approximately|approx\.?|some|just|only|the|an?) |[~≈] ?)*"
_LINK = (
    r"(?:(?:be|been|have|has|had|got|total|reach|equal|cost|last|stand|come|amount|affect|hit|hold"
    r"|owe|employ|serve|due|ship|launch|start|end|begin|go|live|finish|land|own|owned|led|use|using"
    r"|choose|chosen|select|pick|really|actually|in fact|going|to|at|on|by|with) ){0,4}"
)
_FALSE = r"(?:wrong|incorrect|false|untrue|inaccurate|mistaken|a myth|an error|a mistake)"
_NOT = r"(?:\bnot|n't|\bnever|\bno longer|\bcannot)"
_OLD = r"(?:superseded|outdated|obsolete|out of date|stale|withdrawn|retracted)"


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


DENIED_BEFORE = _cue(
    rf"(?:{_NOT} {_LINK}|\b(?:rather than|instead of|neither|nor) ){_ROUGHLY}$"
    rf"|(?:{_FALSE}|{_NOT} (?:true|correct|the case)|\bno (?:evidence|sign|reason to believe)"
    rf"|{_NOT} (?:believe|think|accept)|\b(?:I|we) (?:deny|doubt)) (?:that|to say)\b"
    r"(?:(?!\b(?:but|since|because|as|when)\b|, |: | [-–] |—).)*$"
)
DENIED_AFTER = _cue(
    rf"(?: (?!(?:and|but|so|as|because|since|if|or)\b)[\w-]+){{0,3}}?(?:,? which)?"
    rf" (?:is|was|are|were)(?: (?:simply |also )?{_FALSE}"
    rf"| ?{_NOT} (?:true|correct|right|accurate))\b"
    rf"| (?:is|was|does|did|has been) ?{_NOT} (?:own|lead|the owner|chosen|selected)\b"
    rf"|(?: \w+)? (?:may|can|does|is) ?(?:{_NOT}|not|'t) (?:qualify|eligible|terminate)\b"
    rf"| \({_FALSE}\)"
)
DATED_BEFORE = _cue(
    r"(?:\b(?:previously|formerly|originally|initially|wrongly|mistakenly|incorrectly)"
    r"(?: (?:reported|stated|given|put|estimated|planned|set|due|owned|led))?(?: (?:as|at|for|by))?"
    r"|\b(?:up|down|revised|corrected|restated|moved|slipped|changed|over|cut|raised) from"
    r"|\b(?:an|the) (?:earlier|old|original|outdated) (?:figure|date|estimate)(?: of| was)?"
    rf"|\breplac(?:es|ing)|\bsupersed(?:es|ing)|\(was):? {_ROUGHLY}$"
)
DATED_AFTER = _cue(rf"(?: [\w-]+){{0,2}}? (?:(?:is|was|has been) (?:now )?|\(){_OLD}\b")
DATED_COLUMN = _cue(
    rf"(?:{_OLD}|was|old|earlier|previous|original|former)(?: (?:figure|value|date|owner)s?)?"
)
EITHER = _cue(r"x?(?: [\w-]+){0,2}?,? \(?(?:or|and/or)(?: (?:maybe|perhaps|possibly|else|on|by))? ")
# "$5M, or $6M with the bonus" gives two cases, not two guesses.
CONDITION = _cue(
    r"x?(?: [\w-]+)?? (?:if|with|without|when|once|after|before|(?:in|ex)cl\w*|using)\b"
)
LIST_GAP = _cue(r"(?: \([^()]*\))?(?: ?[,/&] ?|,? (?:or|and) )")
RANGE = _cue(r"(?: [\w-]+){0,2}? and ")

# Any of these in a sentence or its labels shows that the writer does not hold a figure as current.
DISTANCE = _cue(
    rf"\b(?:{_OLD}|{_FALSE}|earlier|early|previous|prior|former|original|initial|first|old|baseline"
    r"|preliminary|provisional|draft|supersed|replac|correct(?:ed|ion|s)|revis|restat|amend|revers"
    r"|claim|overstat|understat|inflat|erro|mis(?:stat|count|report|lead|read|tak)|typo|disagree"
    r"|discrepan|conflict|contradict|disput|ignor|disregard|discard|unreliable|rumou?r|slip|missed"
    r"|postpon|abandon|at the time|no longer|instead|rather than|used to|had been|predat|before)"
)
# So does putting it in another's mouth, or into a sum.
ATTRIBUTION = _cue(
    r"\b(?:sa(?:y|ys|id)\b|report(?:s|ed)|stat(?:es|ed)|cit(?:es|ed)|quot(?:es|ed)|according"
    r"|calls|announc|gave|gives|puts?\b|management|headline|assum|if\b|would|vs\b|versus|minus)"
)
# These suffice when the current figure is stated too.
CITATION = _cue(
    r"\b(?:show|list(?:s|ed)|source|release|article|board|deck|note|memo|estimat|includ|exclud"
    r"|count(?:s|ed|ing)|from\b|not\b|plan|until|kick-?off|gross|repeat|still|when|\w+'s\b"
    r"|was\b|were\b|had\b)"
)
# And these when it is stated right beside the old one.
CONTRAST = _cue(
    r"\b(?:was|were|now|later|then|since|after|but|however|though|although|while|whereas|vs|versus"
    r"|against|than|actual|real|true|final|latest|current|new|updated?|less|minus|plus|of which"
    r"|exclud\w+|leav\w+|add\w*|moved?|only|net|audit\w*|to|of|in|per)\b|[→=+]|->| - |\("
)


def _around(statement: Statement, span: Span) -> tuple[str, str]:
    start, end = span
    return statement.text[max(0, start - REACH) : start], statement.text[end : end + REACH]


def denied(statement: Statement, span: Span) -> bool:
    """'Not $5M', 'it is false that it costs $5M', '$5M is wrong'."""
    before, after = _around(statement, span)
    return bool(DENIED_BEFORE.search(before) or DENIED_AFTER.match(after))


def dated(statement: Statement, span: Span) -> bool:
    """'Previously $5M', 'down from $5M', or a cell in a column headed 'Earlier figure'."""
    before, after = _around(statement, span)
    return bool(
        DATED_BEFORE.search(before)
        or DATED_AFTER.match(after)
        or DATED_COLUMN.fullmatch(statement.column)
    )


def hedged(statement: Statement, span: Span, rivals: list[Span]) -> bool:
    """'$5M or $6M' and 'between $5M and $6M', where the other figure is one of `rivals`."""
    for rival in rivals:
        first, second = sorted([span, rival])
        gap = statement.text[first[1] : second[0]]
        between = _around(statement, first)[0].lower().endswith("between ")
        if CONDITION.match(_around(statement, second)[1]):
            continue
        if EITHER.fullmatch(gap) or (between and RANGE.fullmatch(gap)):
            return True
    return False


def listed_with(statement: Statement, span: Span, others: list[Span]) -> bool:
    """'Ann, Bo and Cy', where a neighbour in the list is one of `others`."""
    pairs = (sorted([span, other]) for other in others)
    return any(LIST_GAP.fullmatch(statement.text[left[1] : right[0]]) for left, right in pairs)


def asserted(statement: Statement, span: Span) -> bool:
    return not denied(statement, span) and not dated(statement, span)
