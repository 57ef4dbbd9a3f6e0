"""Arguments for each report, chosen to reach every branch of the old module."""

from datetime import date
from decimal import Decimal as D

from berthbook import invoicing, store
from berthbook.model import Berth, Boat, Booking, Customer, Marina, Payment, Reading
from berthbook.periods import Period

FORMAT_NAMES = ("text", "csv", "html")


def awkward_marina():
    """Names that need escaping or just fit, big numbers, credit, and an invoice without VAT."""
    names = ['<b>"Ann" & Co, Ltd</b>', "Exactly twenty chars", "Exactly twenty-one ch", "Zoë O'Hare", "Idle"]
    marina = Marina(customers={"C&%d" % n: Customer("C&%d" % n, name, n == 0) for n, name in enumerate(names)})
    for n in range(40):
        marina.berths["<%d>" % n] = Berth("<%d>" % n, D(30), D(9), D(4))
    boat = Boat('Salt, "Pepper" & <Lime>', D("24.2"), D(6), D(2))
    for n in range(3):
        stay = Period(date(2025, 5, 20), date(2025, 8, 3) if n == 0 else date(2025, 6, 4))
        marina.bookings.append(Booking("K%d" % n, "C&%d" % n, "<%d>" % n, boat, stay))
    marina.bookings.append(Booking("K<3", "C&3", "<3>", boat, Period(date(2025, 6, 9), date(2025, 6, 12)), date(2025, 6, 8)))
    marina.readings += [Reading("<0>", date(2025, 6, 1), 0), Reading("<0>", date(2025, 7, 1), 2400)]
    marina.payments += [
        Payment("C&0", date(2025, 6, 1), D("10"), "nineteen characters"),
        Payment("C&0", date(2025, 6, 1), D("5.5"), "twenty <characters>!"),
        Payment("C&3", date(2025, 5, 2), D("2500.00")),
    ]
    return marina


SAMPLE = store.load("sample")
MARINAS = (SAMPLE, awkward_marina(), Marina())
MONTHS = ("2024-12", "2025-05", "2025-06", "2025-08")
DAYS = (date(2024, 1, 1), date(2025, 5, 3), date(2025, 7, 1), date(2025, 7, 15), date(2025, 9, 30))

_invoices = (invoicing.build_invoice(m, c, month) for m in MARINAS for c in m.customers for month in MONTHS)
CASES = {
    "invoice": [(invoice,) for invoice in _invoices if invoice],
    "statement": [(m, c, day) for m in MARINAS for c in m.customers for day in DAYS],
    "ageing": [(m, day) for m in MARINAS for day in DAYS],
    "occupancy": [(m, month) for m in MARINAS for month in MONTHS],
}
