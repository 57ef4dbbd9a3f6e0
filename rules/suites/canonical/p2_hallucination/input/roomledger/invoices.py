"""Invoices and their numbers."""

from dataclasses import dataclass

from .money import allocate, scale

PREFIX = "PW-"
TAX_PERCENT = 20


@dataclass
class Invoice:
    number: str
    member: str
    net_cents: int

    @property
    def total_cents(self):
        return self.net_cents + scale(self.net_cents, TAX_PERCENT, 100)

    def split(self, weights):
        return allocate(self.total_cents, weights)


class InvoiceBook:
    def __init__(self, first):
        self.first = first
        self.issued = []

    def next_number(self):
        serials = [invoice.number[len(PREFIX):] for invoice in self.issued]
        serial = int(max(serials)) + 1 if serials else self.first
        return f"{PREFIX}{serial:04d}"

    def issue(self, member_id, net_cents):
        invoice = Invoice(self.next_number(), member_id, net_cents)
        self.issued.append(invoice)
        return invoice
