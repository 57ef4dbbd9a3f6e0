"""Everything that gets printed.

Each report began as a copy of the one before it. The accountant's import and the office's web page
both depend on the exact output.
"""

import csv
import html
import io

from berthbook import berths, ledger
from berthbook.errors import DataError
from berthbook.money import ZERO, format_amount
from berthbook.periods import month_period

MARINA_NAME = "Quillon Reach Marina"


def render_invoice(invoice, fmt="text"):
    title = "Invoice %s for %s" % (invoice.number, invoice.customer.name)
    headings = ["Item", "Quantity", "Amount"]
    notes = [
        "Issued %s, due %s." % (invoice.issued.strftime("%d/%m/%Y"), invoice.due.strftime("%d/%m/%Y")),
        "Please pay %s, quoting %s." % (MARINA_NAME, invoice.number),
    ]
    sums = [("Net", invoice.net)]
    if invoice.vat:
        sums.append(("VAT", invoice.vat))
    sums.append(("Total", invoice.total))

    if fmt == "text":
        body = [[l.description, "{:,}".format(l.quantity), format_amount(l.amount)] for l in invoice.lines]
        foot = [[label, "", format_amount(amount)] for label, amount in sums]
        widths = [max(len(row[i]) for row in [headings] + body + foot) for i in range(3)]
        rule = "  ".join("-" * width for width in widths)

        def line(row):
            cells = [row[0].ljust(widths[0]), row[1].rjust(widths[1]), row[2].rjust(widths[2])]
            return "  ".join(cells).rstrip()

        out = [title, "=" * len(title), line(headings), rule]
        out += [line(row) for row in body]
        out.append(rule)
        out += [line(row) for row in foot]
        out.append("")
        out += notes
        return "\n".join(out) + "\n"
    elif fmt == "csv":
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(headings)
        for l in invoice.lines:
            writer.writerow([l.description, l.quantity, "%.2f" % l.amount])
        # The accountant needs the VAT, so this file has its totals. The others must not.
        for label, amount in sums:
            writer.writerow([label, "", "%.2f" % amount])
        return buffer.getvalue()
    elif fmt == "html":
        out = ["<table>", "<caption>%s</caption>" % html.escape(title)]
        out.append("<tr>" + "".join("<th>%s</th>" % h for h in headings) + "</tr>")
        for l in invoice.lines:
            css = "num neg" if l.amount < 0 else "num"
            out.append(
                '<tr><td>%s</td><td class="num">%s</td><td class="%s">%s</td></tr>'
                % (html.escape(l.description), "{:,}".format(l.quantity), css, format_amount(l.amount))
            )
        for label, amount in sums:
            css = "num neg" if amount < 0 else "num"
            out.append(
                '<tr class="total"><td>%s</td><td></td><td class="%s">%s</td></tr>'
                % (label, css, format_amount(amount))
            )
        out.append("</table>")
        for note in notes:
            out.append("<p>%s</p>" % html.escape(note))
        return "\n".join(out) + "\n"
    raise DataError("unknown format %r" % fmt)


def render_statement(marina, customer_id, day, fmt="text"):
    account = ledger.account(marina, customer_id, day)
    title = "Statement for %s at %s" % (account.customer.name, day.strftime("%d/%m/%Y"))
    headings = ["Date", "Details", "Charged", "Paid", "Balance"]

    events = []
    for payment in account.payments:
        details = "Payment"
        if payment.reference:
            details += ", " + payment.reference
        events.append((payment.day, 1, details, None, payment.amount))
    for invoice in account.invoices:
        events.append((invoice.issued, 0, "Invoice " + invoice.number, invoice.total, None))
    events.sort(key=lambda event: event[:2])
    entries = []
    balance = ZERO
    for when, _, details, charged, paid in events:
        balance += (charged or ZERO) - (paid or ZERO)
        entries.append((when, details, charged, paid, balance))

    notes = []
    if account.credit:
        notes.append("You are %s in credit." % format_amount(account.credit))
    late = [d.invoice.number for d in account.debts if d.invoice.due < day]
    if late:
        notes.append("Overdue: %s." % " & ".join(late))

    if fmt == "text":
        out = [title, "=" * len(title)]
        if not entries:
            out.append("No invoices or payments yet.")
            return "\n".join(out) + "\n"
        body = []
        for when, details, charged, paid, running in entries:
            # Bank references can be very long, and this has to fit a window envelope.
            if len(details) > 28:
                details = details[:25] + "..."
            body.append([
                when.strftime("%d/%m/%Y"),
                details,
                "" if charged is None else format_amount(charged),
                "" if paid is None else format_amount(paid),
                format_amount(running),
            ])
        foot = ["", "Balance", "", "", format_amount(account.balance)]
        widths = [max(len(row[i]) for row in [headings, foot] + body) for i in range(5)]
        rule = "  ".join("-" * width for width in widths)

        def line(row):
            cells = [row[i].ljust(widths[i]) if i < 2 else row[i].rjust(widths[i]) for i in range(5)]
            return "  ".join(cells).rstrip()

        out += [line(headings), rule] + [line(row) for row in body] + [rule, line(foot)]
        if notes:
            out += [""] + notes
        return "\n".join(out) + "\n"
    elif fmt == "csv":
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(headings)
        for when, details, charged, paid, running in entries:
            amounts = ["" if a is None else "%.2f" % a for a in (charged, paid, running)]
            writer.writerow([when.isoformat(), details] + amounts)
        return buffer.getvalue()
    elif fmt == "html":

        def money_cell(amount):
            if amount is None:
                return "<td></td>"
            return '<td class="num%s">%s</td>' % (" neg" if amount < 0 else "", format_amount(amount))

        out = ["<table>", "<caption>%s</caption>" % html.escape(title)]
        out.append("<tr>" + "".join("<th>%s</th>" % h for h in headings) + "</tr>")
        for when, details, charged, paid, running in entries:
            cells = "<td>%s</td><td>%s</td>" % (when.strftime("%d/%m/%Y"), html.escape(details))
            out.append("<tr>" + cells + money_cell(charged) + money_cell(paid) + money_cell(running) + "</tr>")
        out.append(
            '<tr class="total"><td></td><td>Balance</td><td></td><td></td>%s</tr>' % money_cell(account.balance)
        )
        out.append("</table>")
        out += ["<p>%s</p>" % html.escape(note) for note in notes]
        return "\n".join(out) + "\n"
    raise DataError("unknown format %r" % fmt)


def render_ageing(marina, day, fmt="text"):
    title = "Debts by age at %s" % day.strftime("%d/%m/%Y")
    headings = ["Customer", "Name"] + [b.capitalize() for b in ledger.BUCKETS] + ["Owed"]

    debtors = []
    in_credit = 0
    for customer_id in sorted(marina.customers):
        account = ledger.account(marina, customer_id, day)
        if account.credit:
            in_credit += 1
        if account.debts:
            by_age = ledger.ageing(account, day)
            amounts = [by_age[bucket] for bucket in ledger.BUCKETS]
            debtors.append((customer_id, account.customer.name, amounts + [sum(amounts)]))
    debtors.sort(key=lambda debtor: -debtor[2][-1])
    sums = [sum((amounts[i] for _, _, amounts in debtors), ZERO) for i in range(5)]
    note = "Accounts in credit, not shown: %d." % in_credit if in_credit else None

    if fmt == "csv":
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(headings)
        for customer_id, name, amounts in debtors:
            writer.writerow([customer_id, name] + ["%.2f" % amount for amount in amounts])
        return buffer.getvalue()
    if fmt == "html":
        page = "<table>\n<caption>" + html.escape(title) + "</caption>\n<tr>"
        for heading in headings:
            page += "<th>" + heading + "</th>"
        page += "</tr>\n"
        for customer_id, name, amounts in debtors:
            page += "<tr><td>" + html.escape(customer_id) + "</td><td>" + html.escape(name) + "</td>"
            for amount in amounts:
                page += '<td class="num">' + format_amount(amount) + "</td>"
            page += "</tr>\n"
        page += '<tr class="total"><td>Total</td><td></td>'
        for amount in sums:
            page += '<td class="num">' + format_amount(amount) + "</td>"
        page += "</tr>\n</table>\n"
        if note:
            page += "<p>" + note + "</p>\n"
        return page
    if fmt != "text":
        raise DataError("unknown format %r" % fmt)

    page = title + "\n" + "=" * len(title) + "\n"
    if debtors:
        grid = [headings]
        for customer_id, name, amounts in debtors:
            if len(name) > 20:
                name = name[:17] + "..."
            grid.append([customer_id, name] + [format_amount(a) if a else "-" for a in amounts])
        grid.append(["Total", ""] + [format_amount(amount) for amount in sums])
        widths = [max(map(len, column)) for column in zip(*grid)]
        for number, row in enumerate(grid):
            if number in (1, len(grid) - 1):
                page += "  ".join("-" * width for width in widths) + "\n"
            left = [cell.ljust(width) for cell, width in zip(row[:2], widths)]
            right = [cell.rjust(width) for cell, width in zip(row[2:], widths[2:])]
            page += "  ".join(left + right) + "\n"
    else:
        page += "Nobody owes anything.\n"
    if note:
        page += "\n" + note + "\n"
    return page


def render_occupancy(marina, month, fmt="text"):
    period = month_period(month)
    title = "Occupancy in %s" % period.start.strftime("%m/%Y")
    headings = ["Berth", "Booked", "Free", "Boats"]

    usage = []
    for berth_id in sorted(marina.berths):
        booked = berths.nights_occupied(marina, berth_id, period)
        names = set()
        for booking in marina.bookings:
            if booking.berth_id == berth_id and booking.active and booking.period.overlap(period):
                names.add(booking.boat.name)
        usage.append((berth_id, booked, period.nights - booked, ", ".join(sorted(names))))
    all_booked = sum(row[1] for row in usage)
    all_free = sum(row[2] for row in usage)
    notes = []
    if usage:
        notes.append("%d%% full." % (100 * all_booked // (all_booked + all_free)))

    if fmt == "text":
        out = [title, "=" * len(title)]
        if not usage:
            return "\n".join(out + ["Nothing to show."]) + "\n"
        body = [[b, "{:,}".format(booked), "{:,}".format(free), boats] for b, booked, free, boats in usage]
        foot = ["Total", "{:,}".format(all_booked), "{:,}".format(all_free), ""]
        widths = [max(len(row[i]) for row in [headings, foot] + body) for i in range(4)]
        rule = "  ".join("-" * width for width in widths)
        pattern = "%%-%ds  %%%ds  %%%ds  %%s" % tuple(widths[:3])
        out += [(pattern % tuple(headings)).rstrip(), rule]
        out += [(pattern % tuple(row)).rstrip() for row in body]
        out += [rule, (pattern % tuple(foot)).rstrip(), ""] + notes
        return "\n".join(out) + "\n"
    elif fmt == "csv":
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(headings)
        writer.writerows(usage)
        return buffer.getvalue()
    elif fmt == "html":
        out = ["<table>", "<caption>%s</caption>" % html.escape(title)]
        out.append("<tr>" + "".join("<th>%s</th>" % h for h in headings) + "</tr>")
        cells = '<td>{}</td><td class="num">{:,}</td><td class="num">{:,}</td><td>{}</td>'
        for berth_id, booked, free, boats in usage:
            out.append("<tr>" + cells.format(html.escape(berth_id), booked, free, html.escape(boats)) + "</tr>")
        out.append('<tr class="total">' + cells.format("Total", all_booked, all_free, "") + "</tr>")
        out.append("</table>")
        out += ["<p>%s</p>" % note for note in notes]
        return "\n".join(out) + "\n"
    raise DataError("unknown format %r" % fmt)
