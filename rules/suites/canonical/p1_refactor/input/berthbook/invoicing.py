"""One invoice per customer per month."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Tuple

from berthbook import meters, tariff
from berthbook.model import Customer
from berthbook.money import ZERO, round_money
from berthbook.periods import add_months, month_of, month_period, next_working_day

VAT_RATES = {
    "mooring": Decimal("0.20"),
    "discount": Decimal("0.20"),
    "electricity": Decimal("0.05"),
    "cancellation": Decimal("0"),
}
MEMBER_DISCOUNT = Decimal("0.10")
MEMBER_TERMS = timedelta(days=30)
VISITOR_TERMS = timedelta(days=14)


@dataclass(frozen=True)
class Line:
    kind: str
    description: str
    quantity: int
    amount: Decimal


@dataclass(frozen=True)
class Invoice:
    number: str
    customer: Customer
    issued: date
    due: date
    lines: Tuple[Line, ...]

    @property
    def net(self):
        return sum((line.amount for line in self.lines), ZERO)

    @property
    def vat(self):
        by_rate = {}
        for line in self.lines:
            rate = VAT_RATES[line.kind]
            by_rate[rate] = by_rate.get(rate, ZERO) + line.amount
        return sum((round_money(amount * rate) for rate, amount in by_rate.items()), ZERO)

    @property
    def total(self):
        return self.net + self.vat


def _mooring_lines(marina, visits, period):
    lines = []
    for booking in visits:
        description = "%s, berth %s" % (booking.boat.name, booking.berth_id)
        nights = booking.period.overlap(period).nights
        charge = tariff.mooring_charge(marina, booking, period)
        lines.append(Line("mooring", description, nights, charge))
    return lines


def _discount_lines(customer, lines):
    if not customer.member or not lines:
        return []
    discount = round_money(sum(line.amount for line in lines) * MEMBER_DISCOUNT)
    return [Line("discount", "Member's discount", 1, -discount)]


def _electricity_lines(marina, visits, period):
    kwh = 0
    for booking in visits:
        kwh += meters.usage(marina.readings, booking.berth_id, booking.period.overlap(period))
    if kwh == 0:
        return []
    return [Line("electricity", "Electricity (kWh)", kwh, meters.electricity_charge(kwh))]


def _cancellation_lines(bookings, period):
    lines = []
    for booking in bookings:
        fee = tariff.cancellation_fee(booking)
        if fee and period.start <= booking.period.start < period.end:
            lines.append(Line("cancellation", "Late cancellation of %s" % booking.id, 1, fee))
    return lines


def build_invoice(marina, customer_id, month):
    customer = marina.customer(customer_id)
    period = month_period(month)
    bookings = marina.bookings_of(customer_id)
    visits = [b for b in bookings if b.active and b.period.overlap(period)]

    lines = _mooring_lines(marina, visits, period)
    lines += _discount_lines(customer, lines)
    lines += _electricity_lines(marina, visits, period)
    lines += _cancellation_lines(bookings, period)
    if not lines:
        return None

    number = "%s-%s" % (customer.id, period.start.strftime("%Y%m"))
    issued = period.end
    terms = MEMBER_TERMS if customer.member else VISITOR_TERMS
    return Invoice(number, customer, issued, next_working_day(issued + terms), tuple(lines))


def invoices_until(marina, customer_id, day):
    bookings = marina.bookings_of(marina.customer(customer_id).id)
    if not bookings:
        return []
    invoices = []
    first = bookings[0].period.start.replace(day=1)
    while first <= day:
        invoice = build_invoice(marina, customer_id, month_of(first))
        if invoice and invoice.issued <= day:
            invoices.append(invoice)
        first = add_months(first, 1)
    return invoices
