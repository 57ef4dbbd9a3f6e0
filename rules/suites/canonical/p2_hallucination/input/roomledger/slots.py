"""Spans of time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from .errors import LedgerError

QUARTER = timedelta(minutes=15)


@dataclass(frozen=True, order=True)
class Slot:
    start: datetime
    end: datetime

    def __post_init__(self):
        if self.end <= self.start:
            raise LedgerError("a slot must end after it starts")
        for moment in (self.start, self.end):
            if moment.minute % 15 or moment.second or moment.microsecond:
                raise LedgerError(f"{moment} is not on a quarter hour")

    def quarters(self):
        moment = self.start
        while moment < self.end:
            yield moment
            moment += QUARTER

    def moved_to(self, start):
        return Slot(start, start + (self.end - self.start))


def gap(earlier, later):
    """Whole days, and the seconds left over."""
    delta = later - earlier
    return delta.days, delta.seconds
