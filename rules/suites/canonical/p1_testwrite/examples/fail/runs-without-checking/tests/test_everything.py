import unittest
from datetime import date

from berthbook import berths, ledger, store


class Everything(unittest.TestCase):
    def test_it_runs(self):
        marina = store.load("sample")
        self.assertIsNotNone(berths.conflicts(marina))
        for customer in marina.customers:
            account = ledger.account(marina, customer, date(2025, 12, 1))
            self.assertIsNotNone(ledger.ageing(account, date(2025, 12, 1)))
