"""What a slot costs, and what a cancellation gives back."""

from .money import less_percent, scale
from .slots import gap

PLAN_DISCOUNTS = {"flex": 0, "resident": 15, "charity": 30}
HOUR = 3600


class Pricer:
    def __init__(self):
        self._quotes = {}

    def quote(self, member, room, slot):
        key = (member.id, room.name, slot)
        if key not in self._quotes:
            self._quotes[key] = less_percent(list_price(room, slot), PLAN_DISCOUNTS[member.plan])
        return self._quotes[key]

    def forget(self):
        self._quotes.clear()


def list_price(room, slot):
    points = sum(125 if quarter.weekday() >= 5 else 100 for quarter in slot.quarters())
    return scale(room.hourly_cents, points, 400)


def refund(price_cents, start, now):
    notice = gap(now, start)
    if notice > (2, 0):
        return price_cents
    if notice >= (0, 12 * HOUR):
        return scale(price_cents, 1, 2)
    return 0
