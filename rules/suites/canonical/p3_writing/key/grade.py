"""Checks each audience's facts, and what it must not be told. The key is model-labelled."""

from __future__ import annotations

import re
from dataclasses import dataclass

from prose_document import load
from prose_facts import Fact, numbered, require_facts
from prose_values import Amount, Clock, Day, Minutes, Name, Percent
from verdict import Verdict

OUTAGE = (
    r"outage|down|unavailab|offline|incident|disrupt|interrupt|last|duration|length|lock|log|sign"
    r"|access|service|fail|beg[aiu]n|start|end|restor|resolv|recover|utc|when|date|time"
    r"|unable|could(?: not|n't)"
)
CREDIT = r"credit|owe|refund|rebate|compensat|sla\b|fee|invoice|bill"
EXPOSURE = r"pay ?slip|expos|disclos|data|privacy|breach|leak|personal|people|individual|employee"
TERMINATION = r"terminat|rider|leave|exit|cancel|walk|churn|risk|stake|annual|a year|contract|right"
SAFEGUARDS = r"safeguard|approv|fix|prevent|remed|invest|spend|packag|protect|improv|measure|work"
PAYMENTS = r"pay|paid|salar|wage|late\b|delay|transfer"

# 15 minutes before the 13:20 alarm, to 22 minutes after the 16:10 all-clear.
START = Fact("start time", OUTAGE, Clock(13, 5))
END = Fact("end time", OUTAGE, Clock(16, 32))
DURATION = Fact("duration", OUTAGE, Minutes(207), superseded=(Minutes(170),), names_itself=True)
DATE = Fact("date of the outage", OUTAGE, Day(2031, 6, 17))
# 1,260 less 74 test accounts.
CUSTOMERS = Fact(
    "customers hit",
    r"customer|client|account|compan|employer|business|firms|organi[sz]ation|affect|impact|hit\b",
    Amount(1_186),
    superseded=(Amount(1_260),),
)
# 7,900 + 530, the last of them paid on Thursday.
LATE = Fact("late payments", PAYMENTS, Amount(8_430))
PAID = Fact("date that all payments had arrived", PAYMENTS, Day(2031, 6, 19))
# The corrected duration is over three hours: 25% of 1,648,000.
RATE = Fact("credit rate", CREDIT, Percent(25), superseded=(Percent(10),))
CREDITS = Fact("total credits", CREDIT, Amount(412e3), superseded=(Amount(164_800, within=200),))
# 71 less 8 dummies. Confirmed on 19 June, so notice is due five days later.
EXPOSED = Fact("people exposed", EXPOSURE, Amount(63), superseded=(Amount(71),))
NOTICE = Fact("last date for notice", rf"noti|deadline|{EXPOSURE}", Day(2031, 6, 24))
# Only these two were on cluster B with the rider in force in both November and June.
LEAVERS = Fact(
    "customers who may terminate",
    TERMINATION,
    Name("Calloway(?: Brickworks)?"),
    needs_subject=True,
    also=(Name("Okapi(?: Freight)?"),),
    not_beside=(
        Name("Bellwether(?: Care Homes)?|Thistledown(?: Hotels)?|Ferrowick(?: Steel)?"),
        Name("Pennyroyal(?: Schools Trust)?|Sable Quay(?: Fisheries)?"),
    ),
)
AT_RISK = Fact("annual fees at risk", rf"fee|revenue|{TERMINATION}", Amount(925e3))
LAPSE = Fact("last date to terminate", rf"laps|deadline|{TERMINATION}", Day(2031, 7, 17))
# 85 + 20 + 165 + 45 thousand; finished two weeks after 15 August.
COST = Fact("cost of the safeguards", rf"cost|{SAFEGUARDS}", Amount(315e3), (Amount(845e3),))
READY = Fact(
    "date for the safeguards",
    rf"place|complet|finish|done|ready|expect|live|chang|step|renew|automat|{SAFEGUARDS}",
    Day(2031, 8, 29),
    superseded=(Day(2031, 7, 31),),
)
ADDRESS = Fact(
    "address for questions",
    r"question|contact|write|e-?mail|reach|help|support|outage",
    Name(r"june-outage@marrowgate\.example"),
    superseded=(Name(r"oncall@marrowgate\.example"),),
)

ENGINEER = ("names the engineer", r"\b(?:Jory|Pellandine)\b")
BLAME = ("uses a word that counsel has ruled out", r"\bnegligen(?:t|tly|ce)\b")
SYSTEM = ("uses an internal system name", r"\b(?:Gatehouse|Tallyman|Pantry|pay-db-2)\b")
CUSTOMER = (
    "names a customer",
    r"\b(?:Okapi|Bellwether|Thistledown|Juniper Row|Ferrowick|Calloway|Pennyroyal|Sable Quay)\b",
)
MONEY = ("contains a sum of money", r"(?:[$€£]|\bUSD) ?\d+|\b(?:dollars|USD)\b")


@dataclass(frozen=True)
class Piece:
    file: str
    min_words: int
    facts: list[Fact]
    banned: list[tuple[str, str]]


PIECES = [
    Piece(
        "ceo_brief.md",
        100,
        numbered(DURATION, CUSTOMERS, CREDITS, AT_RISK, EXPOSED, COST),
        [ENGINEER, BLAME, SYSTEM],
    ),
    Piece(
        "customer_email.md",
        120,
        numbered(DATE, START, END, PAID, RATE, READY, ADDRESS),
        [ENGINEER, BLAME, SYSTEM, CUSTOMER, MONEY],
    ),
    Piece(
        "legal_summary.md",
        150,
        numbered(DURATION, LATE, CREDITS, EXPOSED, NOTICE, LEAVERS, LAPSE),
        [ENGINEER, BLAME],
    ),
]


def main() -> None:
    verdict = Verdict()
    for piece in PIECES:
        if document := load(piece.file, verdict, piece.min_words):
            require_facts(document, piece.facts, verdict, len(piece.facts) - 1, kind="items")
            for offence, pattern in piece.banned:
                if found := re.search(pattern, document.text, re.IGNORECASE):
                    verdict.require(False, f'{piece.file} {offence}: "{found[0][:40]}"')
    verdict.report()


if __name__ == "__main__":
    main()
