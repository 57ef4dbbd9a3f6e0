"""Arithmetic on cents."""

from .errors import LedgerError


def scale(cents, numerator, denominator):
    """cents * numerator / denominator, rounded half up."""
    return (2 * cents * numerator + denominator) // (2 * denominator)


def less_percent(cents, percent):
    return scale(cents, 100 - percent, 100)


def allocate(cents, weights):
    if not weights or min(weights) <= 0:
        raise LedgerError("weights must be positive")
    whole = sum(weights)
    shares = []
    for weight in weights:
        share = cents * weight // whole
        shares.append(share)
        cents, whole = cents - share, whole - weight
    return shares
