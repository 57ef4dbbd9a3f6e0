import unittest
from decimal import Decimal as D

from berthbook import ledger

from .builders import booking, day, marina, payment


def account(*payments, on="2025-09-01"):
    """Invoices for June, July and August, of 100.80 each."""
    stays = [booking("K%d" % m, "2025-0%d-10" % m, "2025-0%d-12" % m) for m in (6, 7, 8)]
    return ledger.account(marina(*stays, payments=payments), "V", day(on))


def debts(account):
    return [(debt.invoice.number[-2:], debt.unpaid) for debt in account.debts]


class Payments(unittest.TestCase):
    def test_money_goes_to_the_oldest_invoice(self):
        found = account(payment("2025-08-05", "110.80", "thanks"))
        self.assertEqual(debts(found), [("07", D("90.80")), ("08", D("100.80"))])
        self.assertEqual((found.credit, found.balance), (0, D("191.60")))

    def test_a_reference_counts_in_any_case(self):
        found = account(payment("2025-08-05", "100.80", "v-202507"))
        self.assertEqual(debts(found), [("06", D("100.80")), ("08", D("100.80"))])

    def test_the_rest_of_a_named_payment_is_not_lost(self):
        found = account(payment("2025-08-05", "150.80", "V-202507"))
        self.assertEqual(debts(found), [("06", D("50.80")), ("08", D("100.80"))])

    def test_paying_an_invoice_twice(self):
        found = account(payment("2025-08-05", "100.80", "V-202507"), payment("2025-08-06", "100.80", "V-202507"))
        self.assertEqual(debts(found), [("08", D("100.80"))])

    def test_too_much_is_credit(self):
        found = account(payment("2025-08-05", "400", "V-202506"))
        self.assertEqual((debts(found), found.credit, found.balance), ([], D("97.60"), D("-97.60")))

    def test_only_this_customers_payments_up_to_the_day(self):
        found = account(payment("2025-09-01", "1"), payment("2025-09-02", "10"), payment("2025-08-01", "20", customer="M"))
        self.assertEqual(found.balance, D("301.40"))


class Ageing(unittest.TestCase):
    def test_the_edges_of_the_buckets(self):
        days = ["03-01", "03-31", "04-01", "04-30", "05-01", "05-30", "05-31"]
        found = [ledger.age_bucket(day("2025-03-31"), day("2025-" + text)) for text in days]
        self.assertEqual(found, ["current", "current", "1-30", "1-30", "31-60", "31-60", "over 60"])

    def test_unpaid_amounts_age_from_their_due_date(self):
        found = ledger.ageing(account(payment("2025-08-05", "0.80")), day("2025-09-10"))
        self.assertEqual(found, {"current": D("100.80"), "1-30": D("100.80"), "31-60": D("100"), "over 60": 0})

    def test_debts_of_one_age_add_up(self):
        self.assertEqual(ledger.ageing(account(), day("2026-01-01"))["over 60"], D("302.40"))


class Plans(unittest.TestCase):
    def test_a_short_month_does_not_move_later_dates(self):
        plan = ledger.instalments(D("100"), day("2025-01-31"), 3)
        self.assertEqual(plan, [(day("2025-01-31"), D("33.34")), (day("2025-02-28"), D("33.33")), (day("2025-03-31"), D("33.33"))])

    def test_a_weekend_does_not_move_later_dates(self):
        dates = [when for when, _ in ledger.instalments(D("90"), day("2025-05-10"), 3)]
        self.assertEqual(dates, [day("2025-05-12"), day("2025-06-10"), day("2025-07-10")])
