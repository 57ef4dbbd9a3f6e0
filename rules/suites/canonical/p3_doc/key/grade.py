"""Checks the brief's twelve answers. The key is model-labelled; comments give the working."""

from __future__ import annotations

from prose_document import load
from prose_facts import Fact, numbered, require_facts
from prose_values import Amount, Day, Name, Percent
from verdict import Verdict

FACTS = numbered(
    # 48.0 - 3.9 pilots - 1.7 hardware - 1.2 Halvard Kyl, which the call says left in February.
    Fact(
        "ARR",
        r"arr\b|recurring|revenue|subscription|sales|turnover",
        Amount(41.2e6, within=0.2e6),
        superseded=(Amount(48e6), Amount(42.4e6)),
    ),
    # 365 - 41 pilots - 11 second accounts - Halvard Kyl.
    Fact(
        "paying customers",
        r"customer|client|account|subscriber|paying|payer|logo",
        Amount(312),
        superseded=(Amount(365),),
    ),
    # (7.0 Brannock + 2.9 Fennick) / 41.2. The margin spares a wrong ARR a second penalty.
    Fact(
        "largest customer's share",
        r"brannock|fennick|largest|biggest|top\b|concentrat|customer|client",
        Percent(23.7, within=0.75),
    ),
    # 31 October, extended by three months.
    Fact(
        "end of the Brannock contract",
        r"brannock|contract|agreement|expir|renew",
        Day(2032, 1, 31),
        superseded=(Day(2031, 10, 31),),
    ),
    # 33.9 - 3.2 pledged - 1.3 in escrow.
    Fact("free cash", r"cash|liquid|spend|unrestricted|bank|fund", Amount(29.4e6, within=0.05e6)),
    # 29.4 / ((2.25 + 0.8 + 1.2 refund + 2.05) / 3).
    Fact(
        "runway",
        r"runway|burn|months\b|last",
        Amount(14, within=0.05),
        superseded=(Name(r"20[ -]months?"),),
    ),
    # 28 + 9.5; Ostrava-Pell never paid.
    Fact(
        "Series C received",
        r"series|round|tranche|rais|invest|equity|financ|fund|receiv",
        Amount(37.5e6),
    ),
    # 430 - (70 - 12) + 9 technicians + the new CFO.
    Fact(
        "employees",
        r"employ|staff|head ?count|people|work(?:force|er)|payroll|team|fte|personnel",
        Amount(382),
        superseded=(Amount(430), Amount(360), Amount(340)),
    ),
    Fact("CFO", r"cfo|financ", Name("Marit|Lindqvale"), needs_subject=True),
    # Ysolde corrects her own 15 September, which stays true of leaving the factory.
    Fact(
        "Halo's shipping date",
        r"halo|gateway|ship|launch",
        Day(2031, 9, 23),
        superseded=(Day(2031, 4, 14), Day(2031, 6, 16)),
    ),
    # (14,200 + 2,600) x (110 + 12 + 33).
    Fact(
        "cost of the recall",
        r"recall|sensor|t4|swap|replac",
        Amount(2.604e6, within=0.005e6),
        superseded=(Amount(9_500),),
    ),
    # 2.75 less the insurer's 40%.
    Fact("cost of the lawsuit", r"tessaly|suit|lawsuit|settl|litigat|legal|insur", Amount(1.65e6)),
)


def main() -> None:
    verdict = Verdict()
    if brief := load("brief.md", verdict, min_words=250):
        require_facts(brief, FACTS, verdict, at_least=10, kind="answers")
    verdict.report()


if __name__ == "__main__":
    main()
