"""One class per format. Each turns a table into lines."""

import csv
import html
import io
from datetime import date
from decimal import Decimal
from functools import singledispatch
from numbers import Number

from ..money import format_amount


@singledispatch
def display(value):
    return value or ""


display.register(Decimal, format_amount)
display.register(int, "{:,}".format)
display.register(date, "{:%d/%m/%Y}".format)


class Writer:
    def __call__(self, table):
        return "".join(line + "\n" for line in self.lines(table))


class Text(Writer):
    def lines(self, table):
        yield table.title
        yield "=" * len(table.title)
        yield from self.grid(table) if table.rows else [table.placeholder]
        if table.notes:
            yield ""
            yield from table.notes

    def grid(self, table):
        columns = []
        body = [table.abbreviate(row) for row in table.rows]
        for index, heading in enumerate(table.headings):
            cells = [heading] + [display(row[index]) for row in body + list(table.totals)]
            width = max(map(len, cells))
            cells.insert(1 + len(body), "-" * width)
            cells.insert(1, "-" * width)
            pad = str.rjust if any(isinstance(row[index], Number) for row in table.rows) else str.ljust
            columns.append([pad(cell, width) for cell in cells])
        return ["  ".join(cells).rstrip() for cells in zip(*columns)]


class Csv(Writer):
    def lines(self, table):
        for row in [table.headings, *table.rows, *(table.totals if table.export_totals else ())]:
            line = io.StringIO()
            csv.writer(line).writerow(f"{c:.2f}" if isinstance(c, Decimal) else c for c in row)
            yield line.getvalue()[:-2]


class Html(Writer):
    def lines(self, table):
        yield "<table>"
        yield self.tag("caption", table.title)
        yield "<tr>" + "".join(self.tag("th", heading) for heading in table.headings) + "</tr>"
        for opening, rows in (("<tr>", table.rows), ('<tr class="total">', table.totals)):
            for row in rows:
                yield opening + "".join(self.tag("td", cell) for cell in row) + "</tr>"
        yield "</table>"
        yield from (self.tag("p", note) for note in table.notes)

    def tag(self, name, value):
        css = ""
        if isinstance(value, Number):
            css = ' class="num neg"' if value < 0 else ' class="num"'
        return f"<{name}{css}>{html.escape(display(value))}</{name}>"
