import unittest
from decimal import Decimal as D

from berthbook import tariff

from .builders import boat, booking, day, marina, period


class Rates(unittest.TestCase):
    def test_seasons(self):
        found = [tariff.season(day("2025-%02d-01" % month)) for month in range(1, 13)]
        self.assertEqual(found, "low low mid mid mid high high high mid mid low low".split())
        self.assertEqual(tariff.season(day("2024-02-29")), "low")
        self.assertEqual(tariff.season(day("2025-08-31")), "high")

    def test_length_is_rounded_up_to_half_a_metre(self):
        for length, charged in [("9.01", "9.5"), ("9.5", "9.5"), ("9.6", "10"), ("4.2", "6")]:
            self.assertEqual(tariff.chargeable_length(boat(length)), D(charged))

    def test_wide_boats_pay_half_as_much_again(self):
        self.assertEqual(tariff.nightly_rate(boat("10", "5"), day("2025-07-01")), D("42"))
        self.assertEqual(tariff.nightly_rate(boat("9.6", "4.9"), day("2025-07-01")), D("63"))

    def test_the_rate_is_not_rounded(self):
        self.assertEqual(tariff.nightly_rate(boat("9.5"), day("2025-01-10")), D("17.575"))

    def test_boats_of_one_name_are_priced_apart(self):
        rates = [tariff.nightly_rate(boat(length, name="Twin"), day("2025-07-01")) for length in ("8", "12")]
        self.assertEqual(rates, [D("33.60"), D("50.40")])
        self.assertEqual(tariff.nightly_rate(boat("8", "5", name="Twin"), day("2025-07-01")), D("50.40"))


class Stays(unittest.TestCase):
    def test_a_stay_reaches_back_through_every_booking(self):
        chain = [
            booking("K1", "2025-06-10", "2025-06-15", berth="B"),
            booking("K2", "2025-06-20", "2025-06-25"),
            booking("K3", "2025-06-01", "2025-06-10"),
            booking("K4", "2025-06-15", "2025-06-20"),
        ]
        for link in chain:
            self.assertEqual(tariff.stay_start(marina(*chain), link), day("2025-06-01"))

    def test_what_breaks_a_stay(self):
        last = booking("K2", "2025-06-10", "2025-06-15")
        for before in [
            booking("K1", "2025-06-01", "2025-06-09"),
            booking("K1", "2025-06-01", "2025-06-10", customer="M"),
            booking("K1", "2025-06-01", "2025-06-10", vessel=boat(name="Other")),
            booking("K1", "2025-06-01", "2025-06-10", cancelled="2025-05-01"),
        ]:
            self.assertEqual(tariff.stay_start(marina(before, last), last), day("2025-06-10"))

    def test_discounts_start_on_nights_15_and_61(self):
        stay = booking("K1", "2025-06-01", "2025-08-10")
        for start, end, charge in [
            ("2025-06-14", "2025-06-15", "42.00"),
            ("2025-06-15", "2025-06-16", "33.60"),
            ("2025-07-30", "2025-07-31", "33.60"),
            ("2025-07-31", "2025-08-01", "27.30"),
        ]:
            self.assertEqual(tariff.mooring_charge(marina(stay), stay, period(start, end)), D(charge))

    def test_the_count_runs_on_into_the_next_booking(self):
        first, second = booking("K1", "2025-06-01", "2025-06-14"), booking("K2", "2025-06-14", "2025-06-16")
        self.assertEqual(tariff.mooring_charge(marina(first, second), second, second.period), D("75.60"))

    def test_each_night_has_its_own_season(self):
        stay = booking("K1", "2025-10-30", "2025-11-02")
        self.assertEqual(tariff.mooring_charge(marina(stay), stay, stay.period), D("77.50"))

    def test_the_charge_is_rounded_once(self):
        stay = booking("K1", "2025-04-01", "2025-04-05", vessel=boat("9.5"))
        self.assertEqual(tariff.mooring_charge(marina(stay), stay, stay.period), D("112.10"))

    def test_no_charge_when_cancelled_or_outside_the_period(self):
        gone = booking("K1", "2025-04-01", "2025-04-05", cancelled="2025-03-31")
        self.assertEqual(tariff.mooring_charge(marina(gone), gone, gone.period), 0)
        stay = booking("K2", "2025-04-01", "2025-04-05")
        self.assertEqual(tariff.mooring_charge(marina(stay), stay, period("2025-04-05", "2025-04-09")), 0)


class Cancellations(unittest.TestCase):
    def test_seven_days_of_notice_are_enough(self):
        for cancelled, fee in [(None, "0"), ("2025-06-03", "0"), ("2025-06-04", "84"), ("2025-06-11", "84")]:
            self.assertEqual(tariff.cancellation_fee(booking("K1", "2025-06-10", "2025-06-20", cancelled=cancelled)), D(fee))

    def test_the_fee_is_for_the_nights_that_were_booked(self):
        for end, fee in [("2025-06-01", "29.50"), ("2025-06-09", "71.50")]:
            self.assertEqual(tariff.cancellation_fee(booking("K1", "2025-05-31", end, cancelled="2025-05-30")), D(fee))
