"""Short ways to build records."""

from datetime import date
from decimal import Decimal as D

from berthbook.model import Berth, Boat, Booking, Customer, Marina, Payment, Reading
from berthbook.periods import Period

day = date.fromisoformat


def period(start, end):
    return Period(day(start), day(end))


def boat(length="10", beam="3", draught="1.5", name="Tern"):
    return Boat(name, D(length), D(beam), D(draught))


def berth(id, length="12", width="4.5", depth="2.5"):
    return Berth(id, D(length), D(width), D(depth))


def booking(id, start, end, customer="V", berth="A", vessel=None, cancelled=None):
    return Booking(id, customer, berth, vessel or boat(), period(start, end), cancelled and day(cancelled))


def readings(*pairs, berth="A"):
    return [Reading(berth, day(when), value) for when, value in pairs]


def payment(when, amount, reference="", customer="V"):
    return Payment(customer, day(when), D(amount), reference)


def marina(*bookings, readings=(), payments=(), berths=None):
    """V is a visitor and M is a member."""
    berths = berths or [berth("A"), berth("B")]
    customers = {"V": Customer("V", "Vera Visitor"), "M": Customer("M", "Milo Member", True)}
    return Marina({b.id: b for b in berths}, customers, list(bookings), list(readings), list(payments))
