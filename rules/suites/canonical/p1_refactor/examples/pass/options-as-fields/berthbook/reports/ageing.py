from berthbook import ledger
from berthbook.money import ZERO
from berthbook.reports.table import Table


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
    layout = {"when_empty": "Nobody owes anything.", "max_widths": {"Name": 20}, "dash_for_zero": True}
    return Table(f"Debts by age at {day:%d/%m/%Y}", headings, rows, totals, notes, **layout)
