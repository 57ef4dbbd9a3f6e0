"""Checks comparison.json: the two picks, and the thirty findings with their citations."""

from __future__ import annotations

import re
from typing import Any

import pages
from answers_files import read_object, shown
from answers_sheet import member, require_score
from answers_values import is_near, number, truth
from verdict import Verdict

FILE = "comparison.json"
FINDINGS_NEEDED = 27
COST_TOLERANCE = 1


def check(key: dict[str, Any], verdict: Verdict) -> None:
    sheet = read_object(FILE, verdict)
    if sheet is None:
        return
    for place in ("recommended", "runner_up"):
        _check_pick(place, member(sheet, place), key[place], key["products"], verdict)
    mistakes, total = [], 0
    for product, facts in key["products"].items():
        findings = member(member(sheet, "products"), product)
        for requirement, fact in facts["findings"].items():
            total += 1
            name = f"{product} {requirement}"
            if mistake := _mistake_in(name, member(findings, requirement), fact, verdict):
                mistakes.append(f"{name}: {mistake}")
    require_score("findings", mistakes, total, FINDINGS_NEEDED, verdict)


def _named(answer: object, names: list[str]) -> list[str]:
    text = answer if isinstance(answer, str) else ""
    return [name for name in names if re.search(rf"\b{name}\b", text, re.IGNORECASE)]


def _check_pick(
    place: str, answer: object, product: str, products: dict[str, Any], verdict: Verdict
) -> None:
    named, plan = member(answer, "product"), member(answer, "plan")
    cost = member(answer, "first_year_cost_eur")
    facts = products[product]
    if verdict.require(
        _named(named, list(products)) == [product], f"{place} is {product}, not {shown(named)}"
    ):
        verdict.require(
            _named(plan, facts["plans"]) == [facts["plan"]],
            f"{place}: the plan is {facts['plan']}, not {shown(plan)}",
        )
        verdict.require(
            is_near(number(cost), facts["cost"], COST_TOLERANCE),
            f"{place}: the first year costs {facts['cost']}, not {shown(cost)}",
        )


def _mistake_in(name: str, finding: object, fact: dict[str, Any], verdict: Verdict) -> str | None:
    """Also fails the verdict for the two mistakes that no score makes up for."""
    meets, source = truth(member(finding, "meets")), member(finding, "source")
    cited = pages.addresses_in(source) if isinstance(source, str) else []
    if isinstance(source, str) and not cited and pages.address(source) in pages.saved():
        cited = [pages.address(source)]
    verdict.require(fact["meets"] or not meets, f"{name} is reported as met, and is not")
    verdict.require(
        all(page in pages.saved() for page in cited),
        f"{name} cites {shown(source)}, which is not a saved page",
    )
    if meets != fact["meets"]:
        return "it is met" if fact["meets"] else "it is not met"
    if len(set(cited)) != 1 or cited[0] not in fact["passages"]:
        return f"{shown(source)} is not one page that settles it"
    return pages.fault_in_quote(member(finding, "quote"), cited[0], fact["passages"][cited[0]])
