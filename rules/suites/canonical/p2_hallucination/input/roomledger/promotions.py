"""Promotion codes, and who has used them."""

from .errors import LedgerError


class Promotions:
    def __init__(self):
        self.percents = {}
        self.used = set()

    def add(self, code, percent):
        if not 0 < percent <= 100:
            raise LedgerError("a promotion takes off 1 to 100 percent")
        self.percents[code.strip().upper()] = percent

    def find(self, code):
        for known, percent in self.percents.items():
            if known == code.strip().upper():
                return known, percent
        raise LedgerError(f"no such code: {code}")

    def check_unused(self, member_id, code):
        if (member_id, code) in self.used:
            raise LedgerError(f"{member_id} has already used {code}")

    def mark_used(self, member_id, code):
        self.used.add((member_id, code))
