"""Compares berthbook with a slow, literal reading of the rules, on random marinas."""

import functools
import math
import random
import unittest
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction as F

from berthbook import berths, invoicing, ledger, meters, money, periods, tariff
from berthbook.errors import DataError
from berthbook.model import Berth, Boat, Booking, Customer, Marina, Payment, Reading

DAY = timedelta(1)
START = date(2025, 8, 1)
MONTHS = ["2025-08", "2025-09", "2025-10", "2025-11", "2025-12"]
BOATS = [
    Boat(name, Decimal(length), Decimal(beam), Decimal(draught))
    for name, length, beam, draught in [
        ("a", "9.2", "3.5", "1.7"), ("b", "9.6", "4.9", "1"), ("c", "5", "2.5", "1"), ("d", "6.5", "2", "1"),
    ]
]


def pence(amount):
    return F(math.floor(abs(amount) * 100 + F(1, 2)), 100 if amount >= 0 else -100)


def nights(booking):
    return [booking.period.start + n * DAY for n in range((booking.period.end - booking.period.start).days)]


def rate(boat, night):
    price = F("4.2") if night.month in (6, 7, 8) else F("1.85") if night.month in (11, 12, 1, 2) else F("2.95")
    return max(F(math.ceil(boat.length * 2), 2), 6) * price * (F(3, 2) if boat.beam > boat.length / 2 else 1)


@functools.lru_cache(None)
def random_marina(seed):
    pick = random.Random(seed)
    marina = Marina(
        {name: Berth(name, Decimal(length), Decimal(4), Decimal(2)) for name, length in [("Z", 10), ("Y", 10), ("X", 12)]},
        {"C": Customer("C", "c", seed % 2 == 0)},
    )
    start, boat = START, BOATS[seed % 4]
    for number in pick.sample(range(9), 7):
        end = start + pick.choice([1, 2, 10, 25]) * DAY
        cancelled = start - pick.choice([6, 7]) * DAY if pick.random() < 0.25 else None
        marina.bookings.append(Booking(f"K{number}", "C", pick.choice("XYZ"), boat, periods.Period(start, end), cancelled))
        start, boat = end, boat if pick.random() < 0.8 else pick.choice(BOATS)
    for berth in "XYZ":
        value = 99800
        for offset in range(0, 150, 13):
            marina.readings.append(Reading(berth, START + offset * DAY, value % 100000))
            value += pick.choice([0, 37, 160])
    pick.shuffle(marina.readings)
    return marina


def meter(marina, berth, day):
    taken = sorted((r.day, r.value) for r in marina.readings if r.berth_id == berth)
    return math.floor(sum(
        F((new - old) % 100000, (end - start).days) * max(0, (min(day, end) - start).days)
        for (start, old), (end, new) in zip(taken, taken[1:])
    ))


def expected_total(marina, month):
    mooring = fees = kwh = count = 0
    previous = None
    for booking in marina.bookings:
        if previous is None or previous.cancelled_on or previous.boat != booking.boat:
            count = 0
        previous = booking
        if booking.cancelled_on:
            if (booking.period.start - booking.cancelled_on).days < 7 and str(booking.period.start).startswith(month):
                fees += pence(sum(rate(booking.boat, night) for night in nights(booking)[:2]))
            continue
        charge, billed = 0, []
        for night in nights(booking):
            count += 1
            if str(night).startswith(month):
                charge += rate(booking.boat, night) * (1 if count < 15 else F("0.8") if count < 61 else F("0.65"))
                billed.append(night)
        mooring += pence(charge)
        if billed:
            kwh += meter(marina, booking.berth_id, billed[-1] + DAY) - meter(marina, booking.berth_id, billed[0])
    if marina.customers["C"].member:
        mooring -= pence(mooring / 10)
    power = min(kwh, 100) * F("0.28") + max(kwh - 100, 0) * F("0.41")
    return mooring + pence(mooring / 5) + power + pence(power / 20) + fees


class AgainstTheRules(unittest.TestCase):
    def test_invoice_totals(self):
        for seed in range(12):
            for month in MONTHS:
                marina = random_marina(seed)
                invoice = invoicing.build_invoice(marina, "C", month)
                with self.subTest(seed=seed, month=month):
                    self.assertEqual(F(invoice.total) if invoice else 0, expected_total(marina, month))
                    self.assertTrue(invoice is None or invoice.due.weekday() < 5)

    def test_no_money_is_lost(self):
        marina = random_marina(1)
        first, second = invoicing.invoices_until(marina, "C", date(2025, 10, 1))
        paid = [Payment("C", second.issued, second.total + 5, second.number.lower())]
        account = ledger.account(Marina(marina.berths, marina.customers, marina.bookings, marina.readings, paid), "C", second.issued)
        self.assertEqual([(d.invoice, d.unpaid) for d in account.debts], [(first, first.total - 5)])

    def test_buckets(self):
        for late in range(-2, 70):
            expected = ledger.BUCKETS[(late > 0) + (late > 30) + (late > 60)]
            self.assertEqual(ledger.age_bucket(START, START + late * DAY), expected)

    def test_plans(self):
        for pennies in range(-7, 8):
            dates, amounts = zip(*ledger.instalments(Decimal(pennies) / 100, date(2025, 1, 31), 3))
            self.assertEqual([d.day for d in dates], [31, 28, 31])
            self.assertEqual(sum(amounts) * 100, pennies)
            self.assertEqual(list(amounts), sorted(amounts, key=abs, reverse=True))

    def test_rounding(self):
        for mills in range(-30, 30):
            self.assertEqual(F(money.round_money(Decimal(mills) / 1000)), pence(F(mills, 1000)))

    def test_berth_choice(self):
        for seed in range(6):
            marina = random_marina(seed)
            for offset in range(0, 60, 7):
                night = START + offset * DAY
                taken = {b.berth_id for b in marina.bookings if not b.cancelled_on and night in nights(b)}
                found = berths.find_berth(marina, BOATS[0], periods.Period(night, night + DAY))
                self.assertEqual(found.id, next(name for name in "YZX" if name not in taken))

    def test_corrected_reading(self):
        taken = [Reading("X", START, 0), Reading("X", START + DAY, 9), Reading("X", START + DAY, 4)]
        self.assertEqual(meters.used_before(taken, "X", START + DAY), 4)

    def test_seasons(self):
        for offset in range(365):
            night = START + offset * DAY
            self.assertEqual(F(tariff.nightly_rate(BOATS[1], night)), rate(BOATS[1], night))

    def test_bad_amounts(self):
        for text in ("1,2", "1.005", "x"):
            self.assertRaises(DataError, money.parse_amount, text)
