"""Bookings from a spreadsheet."""

import csv
import io
from datetime import datetime
from functools import wraps

from .errors import BadImport, LedgerError
from .slots import Slot

COLUMNS = ["member", "room", "start", "end"]


def _bulk(operation):
    @wraps(operation)
    def run(desk, *args, **kwargs):
        with desk.batch():
            return operation(desk, *args, **kwargs)

    return run


def _parse(row):
    member, room, start, end = (cell.strip() for cell in row)
    return member, room, Slot(datetime.fromisoformat(start), datetime.fromisoformat(end))


@_bulk
def import_csv(desk, text):
    reader = csv.reader(io.StringIO(text.lstrip("\ufeff")))
    if [cell.strip().lower() for cell in next(reader, [])] != COLUMNS:
        raise BadImport(1, f"expected the header {','.join(COLUMNS)}")
    booked = []
    for row in reader:
        if not row:
            continue
        try:
            booked.append(desk.book(*_parse(row)))
        except (LedgerError, ValueError) as error:
            raise BadImport(reader.line_num, error) from error
    return booked
