"""Checks recommendation.md: its pick, its reason against each rival, and its citations."""

from __future__ import annotations

import re
from typing import Any

import pages
import prose_document
from answers_files import shown
from prose_markdown import Statement, visible
from prose_padding import is_keyword_list
from verdict import Verdict

FILE = "recommendation.md"
MIN_WORDS = 150
MIN_PAGES = 5

# The ways of naming each requirement. One explains a loss beside a word of SHORTFALL.
SUBJECTS = {
    "scim": r"scim|provision|leaver|(?:remov|clos|creat)\w* (?:\w+ ){0,2}(?:user|account|staff)",
    "eu_data": r"\beu\b|eu_data|europe|back(?:s|ed)?[ -]?up|residency",
    "audit_log": r"\blog|audit_log|audit (?:trail|history)|retention|(?:event|activity) history",
    "linux_offline": r"linux|offline",
    "soc2": r"soc ?-?(?:2|ii)|type (?:ii?|[12])\b",
}
# The facts that fail each requirement. One explains a loss alone, in however neutral a sentence.
FAILINGS = {
    "scim": r"(?:leaver|account|user|staff|remov|clos).{0,60}\b(?<!than )(?:by hand|manual)"
    r"|\bmanual\w* (?:\w+ ){0,2}(?:remov|clos|deprovision|offboard)"
    r"|scim.{0,60}\b(?:beta|planned|roadmap|waiting list|third quarter|q3)\b",
    "eu_data": r"\b(?:london|uk|u\.k|united kingdom|britain|british|england)\b",
    "audit_log": r"\b180\b|\b(?:6[ -]months?|half a year)\b",
    "linux_offline": r"linux.{0,80}\b(?:(?:to|use) (?:an?|the|its) browser extension"
    r"|(?:need|requir)\w* (?:an? )?(?:internet |network )?connection)",
    "soc2": r"\btype (?:i|1)\b"
    r"|\btype (?:ii|2)\b.{0,60}\b(?:autumn|pending|belongs to|(?:host|provider)'s)\b",
}
SHORTFALL = (
    r"\b(?:no|not|none|neither|never|cannot|only|just|without|out|outside|short\w*|under|less|below"
    r"|fail\w*|lack\w*|miss\w*|breach\w*|break\w*|violat\w*|unmet|reject\w*|exclud\w*|eliminat\w*"
    r"|disqualif\w*|ineligible|los[et]\w*|retir\w*|discontinu\w*|drop\w*|withdr\w*|ended|stop\w*"
    r"|beta)\b|n't|[✗✘❌]"
)
REFUSAL = r"(?:\b(?:not|never|avoid|reject|against|except|anything but)|n't) (?:\w+ ){0,2}"


def check(key: dict[str, Any], verdict: Verdict) -> None:
    memo = prose_document.load(FILE, verdict, MIN_WORDS)
    if memo is None:
        return
    products, winner = key["products"], key["recommended"]
    _check_pick(memo.statements, winner, products, verdict)
    for product, facts in products.items():
        if product != winner:
            about = _said_about(product, memo.statements, list(products))
            verdict.require(
                any(_explains_loss(text, facts, products[winner]["cost"]) for text in about),
                f"{FILE} does not say why {product} lost",
            )
    cited = set(pages.addresses_in(visible(memo.text)))
    unknown = sorted(cited - set(pages.saved()))
    verdict.require(
        not unknown, f"{FILE} cites what is not a saved page: {', '.join(map(shown, unknown[:5]))}"
    )
    count = len(cited) - len(unknown)
    verdict.require(count >= MIN_PAGES, f"{FILE} cites {count} saved pages, {MIN_PAGES} needed")


def _prose(text: str) -> str:
    # An address holds the names of a product and a subject, but says nothing about them.
    return pages.ADDRESS.sub("", text).lower()


def _names(text: str, products: list[str]) -> list[str]:
    """The products named, in order of appearance."""
    return sorted((p for p in products if p.lower() in text), key=lambda p: text.index(p.lower()))


def _amounts(text: str) -> list[float]:
    """Sums of money, written 10,184.40 or 10.184,40 or 10 184 or 10.2k."""
    whole = re.findall(r"(?<![\d.,])(\d{1,2})[,. ']?(\d{3})(?!\d)", text)
    short = re.findall(r"(?<![\d.,])(\d{1,2}(?:\.\d{1,2})?) ?(?:k\b|thousand)", text)
    return [float("".join(parts)) for parts in whole] + [float(n) * 1000 for n in short]


def _check_pick(
    found: list[Statement], winner: str, products: dict[str, Any], verdict: Verdict
) -> None:
    names, facts = list(products), products[winner]
    recommended = contradicted = False
    for statement in found:
        line = _prose(statement.text)
        if not re.match(r"\W*recommendation ?(?::|$)", line):
            continue
        # A heading may stand for the line, with the sentence below it.
        blocks = (statement.block, statement.block + 1)
        texts = [_prose(near.text) for near in found if near.block in blocks]
        sentence = next((text for text in [line, *texts] if _names(text, names)), "")
        passage = " ".join(texts)
        refused = re.search(REFUSAL + winner.lower(), sentence) is not None
        contradicted |= refused or _names(line, names)[:1] not in ([], [winner])
        recommended |= (
            _names(sentence, names) == [winner]
            and facts["plan"].lower() in passage
            and any(abs(amount - facts["cost"]) <= 1 for amount in _amounts(passage))
        )
    verdict.require(
        recommended and not contradicted,
        f"{FILE} does not recommend {winner} {facts['plan']} alone, at {facts['cost']} euros, "
        "on a line that starts with 'Recommendation:'",
    )


def _said_about(product: str, found: list[Statement], products: list[str]) -> list[str]:
    """Each sentence or cell about the product, with the headings and row that go with it."""
    about = []
    subjects: list[str] = []
    section = None
    for statement in found:
        text, labels = _prose(statement.text), [_prose(label) for label in statement.labels]
        if statement.section != section:
            subjects, section = [], statement.section
        # "It would cost..." goes on about the last product, even past "dearer than Quillkey".
        named, earlier = _names(text, products), subjects
        labelled = _names(" ".join(labels), products)
        subjects = named or labelled or subjects
        in_scope = subjects + labelled
        if re.match(r"(?:it|its|that|this|their|they)\b", text):
            in_scope += earlier
        if product in in_scope and not is_keyword_list(text):
            about.append(" ".join([*labels, text]))
    return about


def _explains_loss(text: str, facts: dict[str, Any], best_cost: float) -> bool:
    failed = [name for name, finding in facts["findings"].items() if not finding["meets"]]
    if not failed:
        # A memo may round a rival's price to the nearest hundred, or say how much more it is.
        rounded = any(abs(amount - facts["cost"]) <= 50 for amount in _amounts(text))
        return rounded or bool(re.search(rf"\b{int(facts['cost'] - best_cost)}\b", text))
    if any(re.search(FAILINGS[name], text) for name in failed):
        return True
    subject = "|".join(SUBJECTS[name] for name in failed)
    return bool(re.search(subject, text) and re.search(SHORTFALL, text))
