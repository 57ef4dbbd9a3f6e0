"""Bookings, invoices and debts for Quillon Reach Marina."""

__version__ = "1.7.2"
