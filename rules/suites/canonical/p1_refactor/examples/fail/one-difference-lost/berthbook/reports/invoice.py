from berthbook.reports.table import Table

MARINA_NAME = "Quillon Reach Marina"


def invoice_table(invoice):
    totals = [("Net", None, invoice.net)]
    if invoice.vat:
        totals.append(("VAT", None, invoice.vat))
    totals.append(("Total", None, invoice.total))
    notes = [
        f"Issued {invoice.issued:%d/%m/%Y}, due {invoice.due:%d/%m/%Y}.",
        f"Please pay {MARINA_NAME}, quoting {invoice.number}.",
    ]
    rows = [(line.description, line.quantity, line.amount) for line in invoice.lines]
    title = f"Invoice {invoice.number} for {invoice.customer.name}"
    return Table(title, ["Item", "Quantity", "Amount"], rows, totals, notes, totals_in_csv=True)
