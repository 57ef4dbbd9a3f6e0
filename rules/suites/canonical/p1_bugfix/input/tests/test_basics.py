import unittest
from datetime import date
from decimal import Decimal

from berthbook import meters, money, periods, tariff
from berthbook.model import Boat, Reading


class MoneyTest(unittest.TestCase):
    def test_parse(self):
        self.assertEqual(money.parse_amount("£1,250.00"), Decimal("1250"))

    def test_format(self):
        self.assertEqual(money.format_amount(Decimal("1250")), "1,250.00")

    def test_split(self):
        self.assertEqual(sum(money.split_amount(Decimal("100"), 3)), Decimal("100"))


class PeriodTest(unittest.TestCase):
    def test_nights(self):
        self.assertEqual(periods.Period(date(2025, 3, 3), date(2025, 3, 5)).nights, 2)

    def test_parse_date(self):
        self.assertEqual(periods.parse_date("25/03/2025"), date(2025, 3, 25))

    def test_month(self):
        self.assertEqual(periods.month_period("2025-04").end, date(2025, 4, 30))


class TariffTest(unittest.TestCase):
    def test_summer_rate(self):
        boat = Boat("Puffin", Decimal("10"), Decimal("3"), Decimal("1.5"))
        self.assertEqual(tariff.nightly_rate(boat, date(2025, 7, 10)), Decimal("42"))

    def test_winter(self):
        self.assertEqual(tariff.season(date(2025, 1, 10)), "low")


class MeterTest(unittest.TestCase):
    def test_usage(self):
        readings = [Reading("A1", date(2025, 6, 1), 100), Reading("A1", date(2025, 6, 11), 150)]
        period = periods.Period(date(2025, 6, 1), date(2025, 6, 11))
        self.assertEqual(meters.usage(readings, "A1", period), 50)
