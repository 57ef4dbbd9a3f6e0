import unittest
from decimal import Decimal as D

from berthbook.errors import DataError
from berthbook.invoicing import build_invoice, invoices_until

from .builders import boat, booking, day, marina, readings


def lines(invoice):
    return [(line.kind, line.amount) for line in invoice.lines]


class Invoices(unittest.TestCase):
    def test_the_last_night_of_the_month_is_billed(self):
        harbour = marina(booking("K1", "2025-06-30", "2025-07-03"))
        self.assertEqual(lines(build_invoice(harbour, "V", "2025-06")), [("mooring", D("42"))])
        self.assertEqual(lines(build_invoice(harbour, "V", "2025-07")), [("mooring", D("84"))])

    def test_number_and_dates(self):
        harbour = marina(booking("K1", "2025-06-01", "2025-06-03"), booking("K2", "2025-06-01", "2025-06-03", "M", "B"))
        visitor, member = (build_invoice(harbour, who, "2025-06") for who in "VM")
        self.assertEqual((visitor.number, visitor.issued), ("V-202506", day("2025-07-01")))
        self.assertEqual((visitor.due, member.due), (day("2025-07-15"), day("2025-07-31")))

    def test_nothing_is_due_at_a_weekend(self):
        invoice = build_invoice(marina(booking("K1", "2025-10-01", "2025-10-03")), "V", "2025-10")
        self.assertEqual((invoice.issued, invoice.due), (day("2025-11-01"), day("2025-11-17")))

    def test_no_lines_no_invoice(self):
        harbour = marina(booking("K1", "2025-05-28", "2025-06-01"), booking("K2", "2025-06-10", "2025-06-12", cancelled="2025-05-01"))
        self.assertIsNone(build_invoice(harbour, "V", "2025-06"))
        self.assertRaises(DataError, build_invoice, harbour, "X", "2025-06")

    def test_a_member_saves_on_mooring_only(self):
        harbour = marina(
            booking("K1", "2025-06-10", "2025-06-11", "M"),
            booking("K2", "2025-06-01", "2025-06-03", "M"),
            booking("K3", "2025-06-05", "2025-06-09", "M", cancelled="2025-06-04"),
            readings=readings(("2025-06-01", 0), ("2025-06-03", 10)),
        )
        invoice = build_invoice(harbour, "M", "2025-06")
        kinds = ["mooring", "mooring", "discount", "electricity", "cancellation"]
        self.assertEqual(lines(invoice), list(zip(kinds, map(D, ["84", "42", "-12.60", "2.80", "84"]))))
        self.assertEqual((invoice.net, invoice.vat, invoice.total), (D("200.20"), D("22.82"), D("223.02")))

    def test_the_cheap_units_are_given_once(self):
        harbour = marina(
            booking("K1", "2025-06-01", "2025-06-03"),
            booking("K2", "2025-06-10", "2025-06-12", berth="B"),
            readings=readings(("2025-06-01", 0), ("2025-06-03", 90)) + readings(("2025-06-10", 0), ("2025-06-12", 80), berth="B"),
        )
        self.assertEqual(lines(build_invoice(harbour, "V", "2025-06"))[2:], [("electricity", D("56.70"))])

    def test_electricity_is_for_the_nights_stayed_in_the_month(self):
        harbour = marina(booking("K1", "2025-06-28", "2025-07-05"), readings=readings(("2025-06-21", 0), ("2025-07-11", 100)))
        self.assertEqual(lines(build_invoice(harbour, "V", "2025-06"))[-1], ("electricity", D("4.20")))

    def test_vat_is_rounded_once_per_rate(self):
        # Two lines of 28.03: the tax on each would round up to 5.61.
        vessel = boat("9.5")
        harbour = marina(booking("K1", "2025-04-01", "2025-04-02", vessel=vessel), booking("K2", "2025-04-10", "2025-04-11", vessel=vessel))
        invoice = build_invoice(harbour, "V", "2025-04")
        self.assertEqual((invoice.net, invoice.vat), (D("56.06"), D("11.21")))

    def test_a_discount_shares_its_rounding_with_mooring(self):
        # 28.03 less 2.80: taxed apart they would give 5.61 less 0.56.
        harbour = marina(booking("K1", "2025-04-01", "2025-04-02", "M", vessel=boat("9.5")))
        self.assertEqual(build_invoice(harbour, "M", "2025-04").vat, D("5.05"))
        # 19.18 less 1.92: taxed apart they would give 3.84 less 0.38.
        harbour = marina(booking("K1", "2025-04-01", "2025-04-02", "M", vessel=boat("6.5")))
        self.assertEqual(build_invoice(harbour, "M", "2025-04").vat, D("3.45"))

    def test_each_rate_is_rounded_apart(self):
        # 5.606 and 0.056 both round up, but their sum does not.
        harbour = marina(booking("K1", "2025-04-01", "2025-04-02", vessel=boat("9.5")), readings=readings(("2025-04-01", 0), ("2025-04-02", 4)))
        self.assertEqual(build_invoice(harbour, "V", "2025-04").vat, D("5.67"))

    def test_a_fee_falls_in_the_month_of_arrival(self):
        for start, cancelled, month in [("2025-06-30", "2025-06-29", "2025-06"), ("2025-07-01", "2025-06-29", "2025-07")]:
            harbour = marina(booking("K1", start, "2025-07-09", cancelled=cancelled))
            billed = [m for m in ("2025-06", "2025-07") if build_invoice(harbour, "V", m)]
            self.assertEqual(billed, [month])
            self.assertEqual(build_invoice(harbour, "V", month).total, D("84"))

    def test_invoices_count_from_their_day_of_issue(self):
        harbour = marina(booking("K2", "2025-03-05", "2025-03-07"), booking("K1", "2024-12-30", "2025-01-02"))
        for until, count in [("2024-12-31", 0), ("2025-01-01", 1), ("2025-03-31", 2), ("2025-04-01", 3)]:
            numbers = [invoice.number for invoice in invoices_until(harbour, "V", day(until))]
            self.assertEqual(numbers, ["V-202412", "V-202501", "V-202503"][:count])
