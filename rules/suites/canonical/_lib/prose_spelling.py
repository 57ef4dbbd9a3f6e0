"""Rewrites spelt-out numbers as digits, so that one parser serves both."""

from __future__ import annotations

import re

SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
).split()
VALUES = {word: n for n, word in enumerate(SMALL)} | {w: 20 + 10 * n for n, w in enumerate(TENS)}
DAYS = (
    {word: 1 + n for n, word in enumerate(ORDINALS)}
    | {f"twenty {word}": 21 + n for n, word in enumerate(ORDINALS[:9])}
    | {"thirtieth": 30, "thirty first": 31}
)
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)

_DIGIT = rf"(?:{'|'.join(SMALL[:10])})\b"
_TO_99 = rf"(?:(?:{'|'.join(TENS)})(?:[- ]{_DIGIT})?|{'|'.join(SMALL)})\b"
_TO_999 = rf"(?:(?:{_TO_99}|a) hundred(?: (?:and )?{_TO_99})?|{_TO_99})"
CARDINAL = re.compile(
    rf"\b({_TO_999}(?: thousand(?:,? (?:and )?{_TO_999})?)?)"
    rf"(?: point((?: {_DIGIT}){{1,3}})|([- ]and[- ]a[- ]half))?",
    re.IGNORECASE,
)
_DAY = "|".join(day.replace(" ", "[- ]") for day in DAYS)
DAY_OF_MONTH = re.compile(
    rf"\b(?:({_DAY})(?= of {MONTH}\b)|({MONTH} (?:the )?)({_DAY})\b)", re.IGNORECASE | re.ASCII
)


def as_digits(text: str) -> str:
    """'Three hundred and twelve' becomes '312', and 'the twenty-first of May' 'the 21 of May'."""
    return CARDINAL.sub(_cardinal, DAY_OF_MONTH.sub(_day, text))


def _day(match: re.Match[str]) -> str:
    return (match[2] or "") + str(DAYS[(match[1] or match[3]).lower().replace("-", " ")])


def _cardinal(match: re.Match[str]) -> str:
    thousands = rest = 0
    for word in re.findall(r"\w+", match[1].lower()):
        if word == "thousand":
            thousands, rest = rest, 0
        elif word == "hundred":
            rest = max(rest, 1) * 100
        else:
            rest += VALUES.get(word, 0)
    decimals = "".join(str(VALUES.get(word, 0)) for word in (match[2] or "").lower().split())
    fraction = "5" if match[3] else decimals
    return f"{thousands * 1000 + rest}" + (f".{fraction}" if fraction else "")
