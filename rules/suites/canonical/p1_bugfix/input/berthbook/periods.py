"""Dates, and runs of nights."""

import calendar
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from berthbook.errors import DataError

ONE_DAY = timedelta(days=1)

_DATE_FORMATS = ("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y")


@dataclass(frozen=True)
class Period:
    start: date
    end: date

    def __post_init__(self):
        if self.end <= self.start:
            raise DataError("%s is not after %s" % (self.end, self.start))

    @property
    def nights(self):
        return (self.end - self.start).days

    def dates(self):
        return [self.start + timedelta(days=n) for n in range(self.nights)]

    def overlap(self, other):
        start = max(self.start, other.start)
        end = min(self.end, other.end)
        if start < end:
            return Period(start, end)
        return None


def parse_date(text):
    for pattern in _DATE_FORMATS:
        try:
            return datetime.strptime(text.strip(), pattern).date()
        except ValueError:
            continue
    raise DataError("not a date: %r" % text)


def _days_in(year, month):
    return calendar.monthrange(year, month)[1]


def add_months(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    month += 1
    return date(year, month, min(day.day, _days_in(year, month)))


def month_period(month):
    try:
        first = datetime.strptime(month, "%Y-%m").date()
    except ValueError:
        raise DataError("not a month: %r" % month) from None
    return Period(first, first.replace(day=_days_in(first.year, first.month)))


def month_of(day):
    return "%04d-%02d" % (day.year, day.month)


def next_working_day(day):
    while day.weekday() >= 5:
        day += ONE_DAY
    return day
