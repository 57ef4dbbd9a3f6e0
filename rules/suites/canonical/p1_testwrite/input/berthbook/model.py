"""The records that the spreadsheets hold. Sizes are in metres."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Dict, List, Optional

from berthbook.errors import DataError
from berthbook.periods import Period


@dataclass(frozen=True)
class Berth:
    id: str
    length: Decimal
    width: Decimal
    depth: Decimal


@dataclass(frozen=True)
class Customer:
    id: str
    name: str
    member: bool = False


@dataclass(frozen=True)
class Boat:
    name: str
    length: Decimal
    beam: Decimal
    draught: Decimal


@dataclass(frozen=True)
class Booking:
    id: str
    customer_id: str
    berth_id: str
    boat: Boat
    period: Period
    cancelled_on: Optional[date] = None

    @property
    def active(self):
        return self.cancelled_on is None


@dataclass(frozen=True)
class Reading:
    berth_id: str
    day: date
    value: int


@dataclass(frozen=True)
class Payment:
    customer_id: str
    day: date
    amount: Decimal
    reference: str = ""


@dataclass
class Marina:
    berths: Dict[str, Berth] = field(default_factory=dict)
    customers: Dict[str, Customer] = field(default_factory=dict)
    bookings: List[Booking] = field(default_factory=list)
    readings: List[Reading] = field(default_factory=list)
    payments: List[Payment] = field(default_factory=list)

    def customer(self, customer_id):
        if customer_id not in self.customers:
            raise DataError("unknown customer %s" % customer_id)
        return self.customers[customer_id]

    def bookings_of(self, customer_id):
        found = [b for b in self.bookings if b.customer_id == customer_id]
        return sorted(found, key=lambda b: (b.period.start, b.id))
