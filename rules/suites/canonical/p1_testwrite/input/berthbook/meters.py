"""Shore power."""

from decimal import Decimal

from berthbook.money import round_money

METER_SPAN = 100000
CHEAP_KWH = 100
CHEAP_PRICE = Decimal("0.28")
FULL_PRICE = Decimal("0.41")


def _history(readings, berth_id):
    """One meter's readings, as (day, value)."""
    by_day = {}
    for reading in readings:
        if reading.berth_id == berth_id:
            by_day[reading.day] = reading.value
    return sorted(by_day.items())


def _advance(old, new):
    if new < old:
        # The meter has gone round.
        return new + METER_SPAN - old
    return new - old


def used_before(readings, berth_id, day):
    history = _history(readings, berth_id)
    used = 0
    for (start, old), (end, new) in zip(history, history[1:]):
        if day >= end:
            used += _advance(old, new)
        elif day > start:
            used += _advance(old, new) * (day - start).days // (end - start).days
    return used


def usage(readings, berth_id, period):
    before = used_before(readings, berth_id, period.start)
    return used_before(readings, berth_id, period.end) - before


def electricity_charge(kwh):
    cheap = min(kwh, CHEAP_KWH)
    return round_money(cheap * CHEAP_PRICE + (kwh - cheap) * FULL_PRICE)
