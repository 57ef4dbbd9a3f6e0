import csv
import io
from datetime import date
from decimal import Decimal
from html import escape

from berthbook.errors import DataError
from berthbook.money import format_amount

NUMBERS = (int, Decimal)


def _shown(cell):
    if isinstance(cell, Decimal):
        return format_amount(cell)
    if isinstance(cell, int):
        return f"{cell:,}"
    if isinstance(cell, date):
        return f"{cell:%d/%m/%Y}"
    return cell or ""


def _body_cell(table, heading, cell):
    text = "-" if table.dash_for_zero and cell == 0 else _shown(cell)
    limit = table.max_widths.get(heading, len(text))
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _grid(table):
    body = [[_body_cell(table, *pair) for pair in zip(table.headings, row)] for row in table.rows]
    foot = [[_shown(cell) for cell in row] for row in table.totals]
    widths = [max(map(len, column)) for column in zip(table.headings, *body, *foot)]
    numeric = [any(isinstance(cell, NUMBERS) for cell in column) for column in zip(*table.rows)]
    rule = ["-" * width for width in widths]
    for row in [table.headings, rule, *body, rule, *foot]:
        cells = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric))
        yield "  ".join(cells).rstrip()


def as_text(table):
    lines = [table.title, "=" * len(table.title)]
    lines += _grid(table) if table.rows else [table.when_empty]
    if table.notes:
        lines += ["", *table.notes]
    return "\n".join(lines) + "\n"


def as_csv(table):
    buffer = io.StringIO()
    rows = [table.headings, *table.rows, *(table.totals if table.totals_in_csv else [])]
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows(["%.2f" % c if isinstance(c, Decimal) else c for c in row] for row in rows)
    return buffer.getvalue()


def _td(cell):
    if isinstance(cell, NUMBERS):
        return '<td class="%s">%s</td>' % ("num neg" if cell < 0 else "num", _shown(cell))
    return f"<td>{escape(_shown(cell))}</td>"


def as_html(table):
    lines = ["<table>", f"<caption>{escape(table.title)}</caption>"]
    lines.append("<tr>%s</tr>" % "".join(f"<th>{escape(h)}</th>" for h in table.headings))
    lines += ["<tr>%s</tr>" % "".join(map(_td, row)) for row in table.rows]
    lines += ['<tr class="total">%s</tr>' % "".join(map(_td, row)) for row in table.totals]
    lines += ["</table>", *(f"<p>{escape(note)}</p>" for note in table.notes)]
    return "\n".join(lines) + "\n"


FORMATS = {"text": as_text, "csv": as_csv, "html": as_html}


def render(table, fmt):
    if fmt not in FORMATS:
        raise DataError("unknown format %r" % fmt)
    return FORMATS[fmt](table)
