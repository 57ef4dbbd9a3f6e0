"""Checks the workstreams and ten answers. The key is model-labelled; comments give the working."""

from __future__ import annotations

import workstreams
from prose_document import load
from prose_facts import Fact, Reading, numbered, require_enough
from prose_values import Amount, Day, Name, Percent
from verdict import Verdict

MONEY = r"budget|cost|spend|spent|forecast|approv|fund|financ|money|outturn|total|over"

ANSWERS = numbered(
    # Training ends on 17 December, and the extended freeze on 18 January.
    Fact(
        "go-live date",
        r"go(?:es|ing)?[ -]?live|live\b|launch|cut-?over|switch|earliest|open|start|schedul|freeze",
        Day(2032, 1, 20),
    ),
    # 2,400 + 135 (CR1) - 47 (Ulsay) + 62 (CR3 without spares) thousand.
    Fact("approved budget", rf"authoris|authoriz|{MONEY}", Amount(2.55e6)),
    # 1,655 - 45 + 720 + 310 + 40 thousand.
    Fact("forecast cost", rf"expect|estimat|project|{MONEY}", Amount(2.68e6)),
    # The readers that Idris liked, at 1.60% less 0.15 points.
    Fact(
        "card supplier and fee",
        r"card|supplier|payment|reader|provider|vendor|process|fee|fare|coinmere",
        Name("Coinmere"),
        superseded=(Name("Tapwell|Brindlepay"),),
        also=(Percent(1.45),),
    ),
    # Ulsay has no gates, and Sandwray's corrected 93,000 passengers exceed Kettla's 84,000.
    Fact(
        "pilot harbour",
        r"pilot|trial|tr(?:y|ied)\b|test|first",
        Name("Kettla"),
        superseded=(Name("Ulsay|Sandwray|Nethervoe"),),
        needs_subject=True,
    ),
    # The rest of January, and two whole months.
    Fact("last day for paper tickets", r"paper|ticket|book", Day(2032, 3, 31)),
    # R1 120 + R2 50 + R3 35 + R5 30 + R6 70 thousand.
    Fact("open risk exposure", r"risk|expos|threat|stake|r[1-6]\b", Amount(305e3)),
    # 3,400 - 1,150 - 900 - 260 + 75.
    Fact("failing records", r"record|season|migrat|load|reject|data|pass", Amount(1_165)),
    # 214 - 26 summer staff - (38 - 11).
    Fact("staff to train", r"train|untrain|staff|class|people|employ|colleague", Amount(161)),
    # Four weeks from 20 January reach into February: two months at 21,000.
    Fact(
        "cost of keeping the old system",
        r"purser|old\b|legacy|exten|contract|existing|current|system",
        Amount(42e3),
    ),
)


def main() -> None:
    verdict = Verdict()
    if report := load("status_report.md", verdict, min_words=250):
        require_enough(report, workstreams.marks(report), verdict, 15, "workstream items")
        # A status report rightly recounts old dates and suppliers, so none of them fails it.
        reading = Reading(report, ANSWERS)
        marks = {fact.name: reading.states(fact) for fact in ANSWERS}
        require_enough(report, marks, verdict, 8, "answers")
    verdict.report()


if __name__ == "__main__":
    main()
