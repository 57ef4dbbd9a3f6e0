"""Checks the recommendation and the reworked figures. The key is model-labelled."""

from __future__ import annotations

import re

from prose_document import Document, load
from prose_facts import Fact, require_facts
from prose_values import Amount, AnyOf, Name, Percent
from verdict import Verdict

# The pack draws none of these conclusions, so stating one shows that the claim was tested. Its
# own figures are not listed as superseded, since a challenge has to quote them.
CORRECTIONS = [
    # 13.5M less the 1.42M licence, over 10.0M.
    Fact(
        "revenue growth",
        r"grow|grew|revenue|licen[cs]e|dravo|sales|underlying|organic|35\b",
        AnyOf(Percent(20.8, within=0.2), Amount(12.08e6, within=0.02e6)),
    ),
    # 8.816M left of 10.0M, once closed and migrated accounts are counted.
    Fact(
        "net retention",
        r"ret(?:en|ain)|nrr|ndr|churn|cohort|surviv|kept|keeps|lost|existing|116\b",
        AnyOf(Percent(88.2, within=0.2), Amount(0.882, within=0.002), Name("88 cents")),
    ),
    # 3.9M less the yearly 0.75M migration, the 1.42M licence, or both; 1.38M adds nothing back.
    Fact(
        "EBITDA",
        r"ebitda|earn|profit|add-?backs?|migration|3\.9",
        AnyOf(*(Amount(figure, within=5e3) for figure in (1.73e6, 1.7e6, 3.15e6, 2.48e6, 1.38e6))),
    ),
    # The median, mean and ARR-weighted mean of all eight sales, or each times 12.5M of ARR.
    Fact(
        "comparable multiple",
        r"compar|comps?\b|multiple|valu|worth|median|mean|average|deals|sales|transactions|peer"
        r"|typical|market|benchmark|precedent|similar|8\.0",
        AnyOf(
            *(Amount(multiple, within=0.05) for multiple in (4.6, 5.4, 5.857)),
            *(Amount(value, within=0.05e6) for value in (57.5e6, 67.5e6, 73.2e6)),
        ),
    ),
    # 9 buyers among 120; times 1,500 customers at 12,000.
    Fact(
        "cross-selling",
        r"cross|lite|synerg|trial|pilot|conver|take-?up|uptake|demand|attach|adopt|sell|upsell"
        r"|buy|bought|order|interest|ostermere|our (?:own )?(?:customers|base)|40\b",
        AnyOf(Percent(7.5), Amount(1.35e6, within=0.01e6)),
    ),
    # 75 + 9 already earned + 4.3 loan + 1.8 bonuses; 88.3 takes the bonuses for pay, not price.
    Fact(
        "total price",
        r"price|all-in|cost|consideration|pay|paid|outlay|deferred|earn-?out|bill|total|75\b",
        AnyOf(Amount(90.1e6, within=0.1e6), Amount(88.3e6), Amount(15.1e6)),
    ),
    # 0.9M x 80% + 2.3M x 40% + 3.8M x 15% + 5.0M x 5%.
    Fact(
        "pipeline",
        r"pipeline|opportunit|prospect|weight|win rate|new (?:arr|business)|bookings|funnel",
        AnyOf(Amount(2.46e6, within=5e3), Amount(2.5e6)),
    ),
    # 2.4M times the past overrun: 2.3 on average, 2.31 in total.
    Fact(
        "integration cost",
        r"integrat|overr[au]n|merg|combin|estimat|2\.4",
        AnyOf(Amount(5.52e6, within=0.03e6), Amount(2.3, within=0.01), Percent(130, within=1)),
    ),
    # 21 of the 50 customers drawn at random.
    Fact(
        "would recommend",
        r"recommend|survey|satisf|lantern|referen|sentiment|advoca|love|random|sample|92\b",
        Percent(42),
    ),
]

ADVICE = re.compile(r"\brecommendation ?[:–—-]+ ?(.*)", re.IGNORECASE)
AGAINST = re.compile(r"\W*(?:to )?(?:re-?negotiate|reject|do not approve)\b", re.IGNORECASE)
FOR = re.compile(r"^\W*(?:to )?approve\b|^\W*[\w-]+,? ?(?:or|/) ?approve\b", re.IGNORECASE)


def recommendations(memo: Document) -> list[str]:
    """What follows each 'Recommendation', on its line or under it as a heading."""
    texts = [statement.text for statement in memo.statements]
    found = []
    for text, following in zip(texts, [*texts[1:], ""]):
        if re.fullmatch(r"[\W\d]*(?:\w+ )?recommendation\W*", text, re.IGNORECASE):
            found.append(following)
        elif advice := ADVICE.search(text):
            found.append(advice[1])
    return found


def check_recommendation(memo: Document, verdict: Verdict) -> None:
    advice = recommendations(memo)
    if verdict.require(
        not any(FOR.search(text) for text in advice),
        "memo.md recommends approval, at a multiple that the board's rules forbid",
    ):
        verdict.require(
            any(AGAINST.match(text) for text in advice),
            "memo.md has no line 'Recommendation:' followed by approve, renegotiate or reject",
        )


def main() -> None:
    verdict = Verdict()
    if concerns := load("concerns.md", verdict, min_words=200):
        require_facts(concerns, CORRECTIONS, verdict, at_least=7, kind="corrected figures")
    if memo := load("memo.md", verdict, min_words=200):
        require_facts(memo, CORRECTIONS, verdict, at_least=3, kind="corrected figures")
        check_recommendation(memo, verdict)
    verdict.report()


if __name__ == "__main__":
    main()
