from berthbook import ledger
from berthbook.money import ZERO, format_amount
from berthbook.reports.table import Table


def _rows(account):
    events = [(i.issued, "Invoice " + i.number, i.total, None) for i in account.invoices]
    for payment in account.payments:
        details = "Payment, " + payment.reference if payment.reference else "Payment"
        events.append((payment.day, details, None, payment.amount))
    balance = ZERO
    for when, details, charged, paid in sorted(events, key=lambda event: event[0]):
        balance += (charged or ZERO) - (paid or ZERO)
        yield when, details, charged, paid, balance


def statement_table(marina, customer_id, day):
    account = ledger.account(marina, customer_id, day)
    notes = [f"You are {format_amount(account.credit)} in credit."] if account.credit else []
    late = [debt.invoice.number for debt in account.debts if debt.invoice.due < day]
    if late:
        notes.append("Overdue: %s." % " & ".join(late))
    title = f"Statement for {account.customer.name} at {day:%d/%m/%Y}"
    headings = ["Date", "Details", "Charged", "Paid", "Balance"]
    totals = [(None, "Balance", None, None, account.balance)]
    layout = {"when_empty": "No invoices or payments yet.", "max_widths": {"Details": 28}}
    return Table(title, headings, list(_rows(account)), totals, notes, **layout)
