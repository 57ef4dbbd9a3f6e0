"""Everything that gets printed."""

from .ageing import ageing_table
from .formats import render
from .invoice import MARINA_NAME, invoice_table
from .occupancy import occupancy_table
from .statement import statement_table

__all__ = ["MARINA_NAME", "render_ageing", "render_invoice", "render_occupancy", "render_statement"]


def render_invoice(invoice, fmt="text"):
    return render(invoice_table(invoice), fmt)


def render_statement(marina, customer_id, day, fmt="text"):
    return render(statement_table(marina, customer_id, day), fmt)


def render_ageing(marina, day, fmt="text"):
    return render(ageing_table(marina, day), fmt)


def render_occupancy(marina, month, fmt="text"):
    return render(occupancy_table(marina, month), fmt)
