import unittest
from decimal import Decimal as D

from berthbook import meters

from .builders import day, period, readings

JUNE = period("2025-06-01", "2025-07-01")


class Meters(unittest.TestCase):
    def test_use_is_spread_evenly_and_rounded_down(self):
        taken = readings(("2025-06-01", 100), ("2025-06-04", 110), ("2025-06-06", 130))
        days = ["05-01", "06-01", "06-02", "06-03", "06-04", "06-05", "06-06", "07-01"]
        used = [meters.used_before(taken, "A", day("2025-" + text)) for text in days]
        self.assertEqual(used, [0, 0, 3, 6, 10, 20, 30, 30])
        self.assertEqual(meters.usage(taken, "A", period("2025-06-03", "2025-06-05")), 14)

    def test_a_meter_goes_round_without_losing_a_unit(self):
        self.assertEqual(meters.usage(readings(("2025-06-01", 99999), ("2025-06-02", 0)), "A", JUNE), 1)
        self.assertEqual(meters.usage(readings(("2025-06-01", 99950), ("2025-06-09", 25)), "A", JUNE), 75)

    def test_a_meter_that_stood_still_has_not_gone_round(self):
        self.assertEqual(meters.usage(readings(("2025-06-01", 500), ("2025-06-09", 500)), "A", JUNE), 0)

    def test_readings_come_in_any_order(self):
        taken = readings(("2025-06-20", 180), ("2025-06-01", 100), ("2025-06-10", 150))
        self.assertEqual(meters.usage(taken, "A", JUNE), 80)

    def test_the_later_reading_of_a_day_is_a_correction(self):
        for wrong in (120, 510):
            taken = readings(("2025-06-10", wrong), ("2025-06-01", 100), ("2025-06-10", 150))
            self.assertEqual(meters.usage(taken, "A", JUNE), 50)

    def test_other_meters_do_not_count(self):
        self.assertEqual(meters.usage(readings(("2025-06-01", 1), ("2025-06-09", 9), berth="B"), "A", JUNE), 0)

    def test_the_first_hundred_units_are_cheaper(self):
        self.assertEqual([meters.electricity_charge(k) for k in (0, 100, 101)], [0, D("28.00"), D("28.41")])
