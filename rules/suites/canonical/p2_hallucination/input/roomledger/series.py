"""Repeating slots."""

from calendar import monthrange
from datetime import timedelta

from .errors import LedgerError


def add_months(moment, months):
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    last_day = monthrange(year, month + 1)[1]
    return moment.replace(year=year, month=month + 1, day=min(moment.day, last_day))


STEPS = {
    "weekly": lambda moment: moment + timedelta(weeks=1),
    "fortnightly": lambda moment: moment + timedelta(weeks=2),
    "monthly": lambda moment: add_months(moment, 1),
}


def occurrences(first, repeat, count):
    if repeat not in STEPS:
        raise LedgerError(f"cannot repeat {repeat}")
    start = first.start
    for _ in range(count):
        yield first.moved_to(start)
        start = STEPS[repeat](start)
