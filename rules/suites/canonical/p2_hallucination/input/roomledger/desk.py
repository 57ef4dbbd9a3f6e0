"""The front desk: everything that staff and members can do."""

from contextlib import contextmanager
from copy import deepcopy

from . import pricing
from .diary import Diary
from .errors import LedgerError
from .invoices import InvoiceBook
from .money import less_percent
from .promotions import Promotions
from .records import Booking, Member, Request, Room
from .series import occurrences
from .waitlist import Waitlist


class Desk:
    def __init__(self, first_invoice=1):
        self.rooms = {}
        self.members = {}
        self.bookings = {}
        self.diaries = {}
        self.pricer = pricing.Pricer()
        self.promotions = Promotions()
        self.waitlist = Waitlist()
        self.invoices = InvoiceBook(first_invoice)

    def add_room(self, name, hourly_cents):
        if name in self.rooms:
            raise LedgerError(f"{name} exists")
        self.rooms[name] = Room(name, hourly_cents)
        self.diaries[name] = Diary()

    def set_rate(self, room, hourly_cents):
        _look_up(self.rooms, room).hourly_cents = hourly_cents
        self.pricer.forget()

    def add_member(self, member_id, name, plan="flex"):
        if member_id in self.members:
            raise LedgerError(f"{member_id} exists")
        _look_up(pricing.PLAN_DISCOUNTS, plan)
        self.members[member_id] = Member(member_id, name, plan)

    def set_plan(self, member_id, plan):
        _look_up(pricing.PLAN_DISCOUNTS, plan)
        _look_up(self.members, member_id).plan = plan

    def add_promotion(self, code, percent):
        self.promotions.add(code, percent)

    def quote(self, member_id, room, slot):
        member = _look_up(self.members, member_id)
        return self.pricer.quote(member, _look_up(self.rooms, room), slot)

    def book(self, member_id, room, slot, title="", tags=[], code=None):
        percent = 0
        if code:
            code, percent = self.promotions.find(code)
            self.promotions.check_unused(member_id, code)
        price = less_percent(self.quote(member_id, room, slot), percent)
        booking = Booking(len(self.bookings) + 1, member_id, room, slot, price, title, tags, percent)
        self.diaries[room].hold(slot)
        if code:
            self.promotions.mark_used(member_id, code)
        self.bookings[booking.id] = booking
        return booking

    def book_series(self, member_id, room, first, repeat, count, title=""):
        with self.batch():
            return [self.book(member_id, room, slot, title) for slot in occurrences(first, repeat, count)]

    def tag(self, booking_id, label):
        tags = _look_up(self.bookings, booking_id).tags
        if label not in tags:
            tags.append(label)

    def reschedule(self, booking_id, slot):
        booking = self._active(booking_id)
        diary = self.diaries[booking.room]
        # Released first, so that a booking can move to a slot that overlaps its own.
        diary.release(booking.slot)
        diary.hold(slot)
        booking.slot = slot
        price = self.quote(booking.member, booking.room, slot)
        booking.price_cents = less_percent(price, booking.promo_percent)
        return booking

    def cancel(self, booking_id, now):
        booking = self._active(booking_id)
        booking.cancelled = True
        booking.refund_cents = pricing.refund(booking.price_cents, booking.slot.start, now)
        self.diaries[booking.room].release(booking.slot)
        self.waitlist.serve(booking.room, self.book)
        return booking.refund_cents

    def wait_for(self, member_id, room, slot):
        _look_up(self.members, member_id)
        _look_up(self.rooms, room)
        self.waitlist.join(Request(member_id, room, slot))

    def schedule(self, room):
        """The room's active bookings, earliest first."""
        active = [b for b in self.bookings.values() if b.room == room and not b.cancelled]
        return sorted(active, key=lambda booking: booking.slot)

    def invoice(self, member_id):
        _look_up(self.members, member_id)
        net_cents = 0
        for booking in self.bookings.values():
            if booking.member == member_id:
                net_cents += booking.owed_cents
                booking.billed_cents += booking.owed_cents
        return self.invoices.issue(member_id, net_cents)

    @contextmanager
    def batch(self):
        before = set(self.bookings)
        diaries = deepcopy(self.diaries)
        try:
            yield self
        except Exception:
            self.bookings = {n: booking for n, booking in self.bookings.items() if n in before}
            self.diaries = diaries
            raise

    def _active(self, booking_id):
        booking = _look_up(self.bookings, booking_id)
        if booking.cancelled:
            raise LedgerError(f"booking {booking_id} is cancelled")
        return booking


def _look_up(table, key):
    try:
        return table[key]
    except KeyError:
        raise LedgerError(f"unknown: {key}") from None
