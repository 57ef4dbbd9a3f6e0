"""Reads the office's spreadsheets."""

import csv
import os
from decimal import Decimal, InvalidOperation

from berthbook.errors import DataError
from berthbook.meters import METER_SPAN
from berthbook.model import Berth, Boat, Booking, Customer, Marina, Payment, Reading
from berthbook.money import parse_amount
from berthbook.periods import Period, parse_date


def parse_size(text):
    try:
        size = Decimal(text)
    except InvalidOperation:
        raise DataError("not a size: %r" % text) from None
    if not size.is_finite() or size <= 0:
        raise DataError("not a size: %r" % text)
    return size


def _flag(text):
    if text.lower() in ("yes", "y"):
        return True
    if text.lower() in ("no", "n", ""):
        return False
    raise DataError("not yes or no: %r" % text)


def _new_id(text, taken):
    new = text.upper()
    if not new:
        raise DataError("the id is missing")
    if new in taken:
        raise DataError("%s is used twice" % new)
    return new


def _known_id(text, known, what):
    if text.upper() not in known:
        raise DataError("unknown %s %s" % (what, text))
    return text.upper()


def _add_berth(marina, row):
    berth = Berth(
        _new_id(row["id"], marina.berths),
        parse_size(row["length"]),
        parse_size(row["width"]),
        parse_size(row["depth"]),
    )
    marina.berths[berth.id] = berth


def _add_customer(marina, row):
    customer = Customer(_new_id(row["id"], marina.customers), row["name"], _flag(row["member"]))
    marina.customers[customer.id] = customer


def _add_booking(marina, row):
    boat = Boat(
        row["boat"], parse_size(row["length"]), parse_size(row["beam"]), parse_size(row["draught"])
    )
    booking = Booking(
        _new_id(row["id"], [b.id for b in marina.bookings]),
        _known_id(row["customer"], marina.customers, "customer"),
        _known_id(row["berth"], marina.berths, "berth"),
        boat,
        Period(parse_date(row["arrive"]), parse_date(row["leave"])),
        parse_date(row["cancelled"]) if row["cancelled"] else None,
    )
    marina.bookings.append(booking)


def _add_reading(marina, row):
    if not row["value"].isdecimal() or int(row["value"]) >= METER_SPAN:
        raise DataError("not a meter reading: %r" % row["value"])
    berth_id = _known_id(row["berth"], marina.berths, "berth")
    marina.readings.append(Reading(berth_id, parse_date(row["date"]), int(row["value"])))


def _add_payment(marina, row):
    amount = parse_amount(row["amount"])
    if amount <= 0:
        raise DataError("a payment must be above zero")
    payer = _known_id(row["customer"], marina.customers, "customer")
    marina.payments.append(Payment(payer, parse_date(row["date"]), amount, row["reference"]))


def _read(marina, folder, name, add, optional=False):
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        if optional:
            return
        raise DataError("%s is missing" % name)
    with open(path, newline="", encoding="utf-8-sig") as file:
        reader = csv.reader(file)
        headings = [cell.strip().lower() for cell in next(reader, [])]
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if not any(cells):
                continue
            # The spreadsheet leaves out empty cells at the end of a row.
            cells += [""] * (len(headings) - len(cells))
            try:
                add(marina, dict(zip(headings, cells)))
            except KeyError as error:
                raise DataError("%s:1: no column %s" % (name, error)) from None
            except DataError as error:
                raise DataError("%s:%d: %s" % (name, reader.line_num, error)) from None


def load(folder):
    marina = Marina()
    _read(marina, folder, "berths.csv", _add_berth)
    _read(marina, folder, "customers.csv", _add_customer)
    _read(marina, folder, "bookings.csv", _add_booking)
    _read(marina, folder, "readings.csv", _add_reading, optional=True)
    _read(marina, folder, "payments.csv", _add_payment, optional=True)
    return marina
