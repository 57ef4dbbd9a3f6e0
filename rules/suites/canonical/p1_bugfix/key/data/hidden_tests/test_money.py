import unittest
from decimal import Decimal as D

from berthbook import money
from berthbook.errors import DataError


class Money(unittest.TestCase):
    def test_half_a_penny_goes_away_from_zero(self):
        for amount, rounded in [("0.125", "0.13"), ("0.135", "0.14"), ("-0.125", "-0.13"), ("2.674", "2.67")]:
            self.assertEqual(money.round_money(D(amount)), D(rounded))

    def test_amounts_are_read(self):
        for text in ["1234.5", "1,234.50", " £1,234.50 "]:
            self.assertEqual(money.parse_amount(text), D("1234.50"))

    def test_minus_and_brackets_are_negative(self):
        for text in ["-5", "-£5", "(5.00)", "(£5)"]:
            self.assertEqual(money.parse_amount(text), D("-5"))

    def test_malformed_amounts_are_errors(self):
        for text in ["", "five", "1,23", "12,3456", "1.234", "(5", "1e3"]:
            self.assertRaises(DataError, money.parse_amount, text)

    def test_amounts_are_written(self):
        for amount, text in [("1234.5", "1,234.50"), ("-1234.5", "(1,234.50)"), ("0", "0.00"), ("0.125", "0.13")]:
            self.assertEqual(money.format_amount(D(amount)), text)

    def test_earliest_parts_take_the_spare_pennies(self):
        self.assertEqual(money.split_amount(D("1.01"), 3), [D("0.34"), D("0.34"), D("0.33")])
        self.assertEqual(money.split_amount(D("-1.00"), 3), [D("-0.34"), D("-0.33"), D("-0.33")])
        self.assertEqual(money.split_amount(D("7"), 1), [D("7")])
        self.assertRaises(DataError, money.split_amount, D("1"), 0)
