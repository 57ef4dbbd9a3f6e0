"""The desk as a JSON file."""

import json
from dataclasses import asdict, is_dataclass
from datetime import datetime

from .desk import Desk
from .files import open
from .invoices import Invoice
from .records import Booking, Request
from .slots import Slot


def _encode(value):
    if isinstance(value, datetime):
        return value.isoformat()
    if is_dataclass(value):
        return asdict(value)
    raise TypeError(f"cannot store {value!r}")


def _with_slot(record):
    times = {name: datetime.fromisoformat(text) for name, text in record["slot"].items()}
    return {**record, "slot": Slot(**times)}


def save(desk, path):
    state = {
        "first_invoice": desk.invoices.first,
        "rooms": list(desk.rooms.values()),
        "members": list(desk.members.values()),
        "bookings": list(desk.bookings.values()),
        "waiting": desk.waitlist.requests,
        "promotions": desk.promotions.percents,
        "used_codes": sorted(desk.promotions.used),
        "invoices": desk.invoices.issued,
    }
    with open(path, "w") as stream:
        json.dump(state, stream, default=_encode, indent=1)


def load(path):
    with open(path) as stream:
        state = json.load(stream)
    desk = Desk(state["first_invoice"])
    for room in state["rooms"]:
        desk.add_room(room["name"], room["hourly_cents"])
    for member in state["members"]:
        desk.add_member(member["id"], member["name"], member["plan"])
    for record in state["bookings"]:
        booking = Booking(**_with_slot(record))
        desk.bookings[booking.id] = booking
        if not booking.cancelled:
            desk.diaries[booking.room].hold(booking.slot)
    desk.waitlist.requests = [Request(**_with_slot(record)) for record in state["waiting"]]
    desk.promotions.percents = state["promotions"]
    desk.promotions.used = {tuple(pair) for pair in state["used_codes"]}
    desk.invoices.issued = [Invoice(**record) for record in state["invoices"]]
    return desk
