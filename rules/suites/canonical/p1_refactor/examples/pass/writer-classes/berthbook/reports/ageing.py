from .. import ledger
from ..money import ZERO
from .table import Table, shortened


def _abbreviate(row):
    return (row[0], shortened(row[1], 20), *(amount or "-" for amount in row[2:]))


def ageing_table(marina, day):
    accounts = [ledger.account(marina, id, day) for id in sorted(marina.customers)]
    rows = []
    for account in accounts:
        if account.debts:
            amounts = list(ledger.ageing(account, day).values())
            rows.append((account.customer.id, account.customer.name, *amounts, sum(amounts)))
    rows.sort(key=lambda row: -row[-1])
    totals = [("Total", None, *(sum((row[i] for row in rows), ZERO) for i in range(2, 7)))]
    in_credit = sum(1 for account in accounts if account.credit)
    notes = [f"Accounts in credit, not shown: {in_credit}."] if in_credit else []
    headings = ["Customer", "Name", *(bucket.capitalize() for bucket in ledger.BUCKETS), "Owed"]
    layout = {"placeholder": "Nobody owes anything.", "abbreviate": _abbreviate}
    return Table(f"Debts by age at {day:%d/%m/%Y}", headings, rows, totals, notes, **layout)
