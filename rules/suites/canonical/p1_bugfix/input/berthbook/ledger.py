"""Who owes what, and for how long."""

from dataclasses import dataclass
from decimal import Decimal
from typing import List

from berthbook.invoicing import Invoice, invoices_until
from berthbook.model import Customer, Payment
from berthbook.money import ZERO, split_amount
from berthbook.periods import add_months, next_working_day

BUCKETS = ("current", "1-30", "31-60", "over 60")


@dataclass(frozen=True)
class Debt:
    invoice: Invoice
    unpaid: Decimal


@dataclass(frozen=True)
class Account:
    customer: Customer
    invoices: List[Invoice]
    payments: List[Payment]
    debts: List[Debt]
    credit: Decimal

    @property
    def balance(self):
        return sum((debt.unpaid for debt in self.debts), ZERO) - self.credit


def _pay_named_invoices(unpaid, payments):
    """Returns the money that is still to be placed."""
    left = ZERO
    for payment in payments:
        number = payment.reference.upper()
        if number in unpaid:
            unpaid[number] -= min(payment.amount, unpaid[number])
        else:
            left += payment.amount
    return left


def account(marina, customer_id, day):
    invoices = invoices_until(marina, customer_id, day)
    payments = [p for p in marina.payments if p.customer_id == customer_id and p.day <= day]
    payments.sort(key=lambda payment: payment.day)

    unpaid = {invoice.number: invoice.total for invoice in invoices}
    left = _pay_named_invoices(unpaid, payments)
    for invoice in invoices:
        used = min(left, unpaid[invoice.number])
        unpaid[invoice.number] -= used
        left -= used

    debts = [Debt(i, unpaid[i.number]) for i in invoices if unpaid[i.number] > 0]
    return Account(marina.customer(customer_id), invoices, payments, debts, left)


def age_bucket(due, day):
    overdue = (day - due).days
    if overdue <= 0:
        return "current"
    if overdue <= 30:
        return "1-30"
    if overdue <= 60:
        return "31-60"
    return "over 60"


def ageing(account, day):
    totals = dict.fromkeys(BUCKETS, ZERO)
    for debt in account.debts:
        totals[age_bucket(debt.invoice.due, day)] += debt.unpaid
    return totals


def instalments(total, first, count):
    plan = []
    day = first
    for amount in split_amount(total, count):
        plan.append((next_working_day(day), amount))
        day = add_months(day, 1)
    return plan
