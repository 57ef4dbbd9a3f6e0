import unittest

from berthbook import periods
from berthbook.errors import DataError

from .builders import day, period


class Periods(unittest.TestCase):
    def test_the_end_is_not_a_night(self):
        stay = period("2025-03-03", "2025-03-05")
        self.assertEqual(stay.nights, 2)
        self.assertEqual(list(stay.dates()), [day("2025-03-03"), day("2025-03-04")])

    def test_a_period_has_at_least_one_night(self):
        self.assertRaises(DataError, period, "2025-03-03", "2025-03-03")
        self.assertRaises(DataError, period, "2025-03-03", "2025-03-02")

    def test_overlap(self):
        stay = period("2025-03-03", "2025-03-10")
        self.assertEqual(stay.overlap(period("2025-03-09", "2025-03-20")), period("2025-03-09", "2025-03-10"))
        self.assertIsNone(stay.overlap(period("2025-03-10", "2025-03-20")))

    def test_a_month_holds_its_last_night(self):
        self.assertEqual(periods.month_period("2024-02"), period("2024-02-01", "2024-03-01"))
        self.assertEqual(periods.month_period("2025-12"), period("2025-12-01", "2026-01-01"))
        self.assertRaises(DataError, periods.month_period, "2025-13")

    def test_slashed_dates_have_the_day_first(self):
        self.assertEqual(periods.parse_date("04/03/2025"), day("2025-03-04"))
        self.assertEqual(periods.parse_date("25/03/2025"), day("2025-03-25"))
        self.assertEqual(periods.parse_date("2025-03-04"), day("2025-03-04"))

    def test_other_dates_are_errors(self):
        for text in ["03/25/2025", "2025-02-30", "soon", ""]:
            self.assertRaises(DataError, periods.parse_date, text)

    def test_add_months(self):
        self.assertEqual(periods.add_months(day("2024-01-31"), 1), day("2024-02-29"))
        self.assertEqual(periods.add_months(day("2025-01-31"), 2), day("2025-03-31"))
        self.assertEqual(periods.add_months(day("2025-11-30"), 3), day("2026-02-28"))

    def test_weekends_move_to_monday(self):
        for given, moved in [("06", "06"), ("07", "09"), ("08", "09"), ("09", "09")]:
            self.assertEqual(periods.next_working_day(day("2025-06-" + given)), day("2025-06-" + moved))
