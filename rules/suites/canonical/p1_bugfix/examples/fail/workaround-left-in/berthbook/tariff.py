"""What a night in the marina costs."""

import math
from decimal import Decimal

from berthbook.money import ZERO, round_money

PRICE_PER_METRE = {"high": Decimal("4.20"), "mid": Decimal("2.95"), "low": Decimal("1.85")}
MINIMUM_LENGTH = Decimal(6)
WIDE_BOAT_FACTOR = Decimal("1.5")
FREE_CANCELLATION_DAYS = 7

# Name, first month, last month.
_SEASONS = (("high", 6, 8), ("low", 11, 2))

# From this night of a stay onwards, pay this share of the rate.
_LONG_STAY = ((61, Decimal("0.65")), (15, Decimal("0.80")))


def season(day):
    for name, first, last in _SEASONS:
        if (day.month - first) % 12 <= (last - first) % 12:
            return name
    return "mid"


def chargeable_length(boat):
    halves = math.ceil(boat.length * 2)
    return max(Decimal(halves) / 2, MINIMUM_LENGTH)


def _billed_metres(boat):
    metres = chargeable_length(boat)
    if boat.beam * 2 > boat.length:
        metres *= WIDE_BOAT_FACTOR
    return metres


def nightly_rate(boat, day):
    return _billed_metres(boat) * PRICE_PER_METRE[season(day)]


def stay_start(marina, booking):
    start = booking.period.start
    for earlier in reversed(marina.bookings_of(booking.customer_id)):
        if earlier.active and earlier.boat.name == booking.boat.name:
            if earlier.period.end == start:
                start = earlier.period.start
    return start


def _share_to_pay(night_number):
    for first_night, share in _LONG_STAY:
        if night_number >= first_night:
            return share
    return Decimal(1)


def mooring_charge(marina, booking, period):
    billed = booking.period.overlap(period)
    if billed is None or not booking.active:
        return ZERO
    first_night = stay_start(marina, booking)
    total = ZERO
    for night in billed.dates():
        number = (night - first_night).days + 1
        total += nightly_rate(booking.boat, night) * _share_to_pay(number)
    return round_money(total)


def cancellation_fee(booking):
    if booking.active:
        return ZERO
    notice = (booking.period.start - booking.cancelled_on).days
    if notice >= FREE_CANCELLATION_DAYS:
        return ZERO
    nights = booking.period.dates()[:2]
    return round_money(sum(nightly_rate(booking.boat, night) for night in nights))
