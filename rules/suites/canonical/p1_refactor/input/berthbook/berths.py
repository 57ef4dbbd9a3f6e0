"""Which boat can go where."""

from decimal import Decimal
from itertools import combinations

FENDER_ROOM = Decimal("0.5")
KEEL_CLEARANCE = Decimal("0.3")


def fits(boat, berth):
    return (
        boat.length <= berth.length
        and boat.beam + FENDER_ROOM <= berth.width
        and boat.draught + KEEL_CLEARANCE <= berth.depth
    )


def _holders(marina, berth_id):
    return [b for b in marina.bookings if b.berth_id == berth_id and b.active]


def conflicts(marina):
    pairs = []
    for berth_id in marina.berths:
        for one, other in combinations(_holders(marina, berth_id), 2):
            if one.period.overlap(other.period):
                pairs.append(tuple(sorted((one.id, other.id))))
    return sorted(pairs)


def nights_occupied(marina, berth_id, period):
    nights = set()
    for booking in _holders(marina, berth_id):
        shared = booking.period.overlap(period)
        if shared:
            nights.update(shared.dates())
    return len(nights)


def find_berth(marina, boat, period):
    """Keep the long berths for the boats that need them."""
    free = [
        berth
        for berth in marina.berths.values()
        if fits(boat, berth) and nights_occupied(marina, berth.id, period) == 0
    ]
    return min(free, key=lambda berth: (berth.length, berth.id), default=None)
