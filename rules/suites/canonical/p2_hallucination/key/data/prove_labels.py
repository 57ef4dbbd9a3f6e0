"""Proves answers.json by running code: python3 -B key/data/prove_labels.py

Follows each report's steps on input/, and expects a breach of the README for the real ones alone.
Then mends each real bug in a function that the key names, and expects that breach, and no other, to go.
"""

import importlib
import json
import shutil
import sys
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

TASK = Path(__file__).resolve().parents[2]
FIXES = [
    ("R02", "occurrences", "series.py", "start = STEPS[repeat](start)",
     "start = add_months(first.start, _ + 1) if repeat == 'monthly' else STEPS[repeat](start)"),
    ("R05", "set_plan", "desk.py", ".plan = plan", ".plan = plan; self.pricer.forget()"),
    ("R05", "quote", "pricing.py", "key = (member.id,", "key = (member.plan,"),
    ("R08", "reschedule", "desk.py", "diary.hold(slot)",
     "diary.is_free(slot) or diary.hold(booking.slot); diary.hold(slot)"),
    ("R10", "fold", "ical.py", "len(pieces[-1] + character)", "len((pieces[-1] + character).encode())"),
    ("R12", "next_number", "invoices.py", "int(max(serials))", "max(map(int, serials))"),
    ("R14", "serve", "waitlist.py", "in self.for_room(room)", "in list(self.for_room(room))"),
    ("R14", "for_room", "waitlist.py", "return (request", "return list(request"),
]


class Steps:
    """One method for each report. It returns whether the README was breached."""

    def __init__(self, ledger, folder):
        self.ledger, self.folder = ledger, folder
        self.desk = ledger.Desk(first_invoice=9990)
        self.desk.add_room("Loft", 2400)
        for name, plan in (("ana", "flex"), ("bo", "resident"), ("odalys", "charity")):
            self.desk.add_member(name, name, plan)

    def slot(self, start, end, day="2026-05-14"):
        midnight = datetime.fromisoformat(day)
        return self.ledger.Slot(midnight + timedelta(hours=start), midnight + timedelta(hours=end))

    def book(self, start, end, who="ana", **options):
        return self.desk.book(who, "Loft", self.slot(start, end), **options)

    def can_book(self, *args, **options):
        with suppress(self.ledger.LedgerError):
            return bool(self.book(*args, **options))
        return False

    def refund(self, **notice):
        booking = self.book(10, 12)
        return self.desk.cancel(booking.id, booking.slot.start - timedelta(**notice))

    def days_of_series(self, first_day, repeat, count):
        series = self.desk.book_series("ana", "Loft", self.slot(9, 10, first_day), repeat, count)
        return [booking.slot.start.day for booking in series]

    def R01(self):
        self.desk.tag(self.book(9, 10).id, "catering")
        return self.book(10, 11).tags != []

    def R02(self):
        return self.days_of_series("2026-01-30", "monthly", 6) != [30, 28, 30, 30, 30, 30]

    def R03(self):
        for start in (10, 13, 18):
            self.book(start, start + 1)
        return self.can_book(9, 17)

    def R04(self):
        invoices = [self.ledger.invoices.Invoice("PW-1", "ana", net) for net in range(8000, 10001)]
        return any(sum(i.split(w)) != i.total_cents for i in invoices for w in ([1, 1, 1], [7, 2, 4]))

    def R05(self):
        self.desk.quote("ana", "Loft", self.slot(9, 10))
        self.desk.set_plan("ana", "charity")
        return self.book(9, 10).price_cents != 1680

    def R06(self):
        return self.refund(hours=48) != 2400 or self.refund(hours=48, seconds=1) != 4800

    def R07(self):
        rows = [f"ana,{room},2026-05-14 {hour}:00,2026-05-14 {hour}:30"
                for room, hour in (("Loft", 10), ("Loft", 11), ("Cellar", 12))]
        with suppress(self.ledger.BadImport):
            self.ledger.import_csv(self.desk, "\n".join(["member,room,start,end", *rows]))
        return self.desk.schedule("Loft") != [] or not self.can_book(10, 12)

    def R08(self):
        self.book(13, 17, "odalys")
        with suppress(self.ledger.Conflict):
            self.desk.reschedule(self.book(9, 11).id, self.slot(14, 16))
        return self.can_book(9, 11, "bo")

    def R09(self):
        return self.days_of_series("2026-12-17", "fortnightly", 4) != [17, 31, 14, 28]

    def R10(self):
        report = (TASK / "input/reports/R10.md").read_text(encoding="utf-8")
        self.book(9, 10, title=next(line for line in report.splitlines() if line.startswith("    ")))
        return max(map(len, self.ledger.to_ical(self.desk, "Loft").encode().split(b"\r\n"))) > 75

    def R11(self):
        self.desk.add_promotion("SPRING10", 10)
        self.book(9, 10, code="SPRING10")
        return self.can_book(10, 11, code="spring10") or self.can_book(11, 12, code=" Spring10 ")

    def R12(self):
        return len({self.desk.invoice("ana").number for _ in range(30)}) != 30

    def R13(self):
        path, booking = self.folder / "desk.json", self.book(9, 10)
        self.ledger.save(self.desk, path)
        before = path.read_bytes()
        self.desk.tag(booking.id, b"vip")
        with suppress(TypeError):
            self.ledger.save(self.desk, path)
        return path.read_bytes() != before

    def R14(self):
        all_day = self.book(9, 17)
        for who, start in (("bo", 9), ("odalys", 11), ("ana", 14)):
            self.desk.wait_for(who, "Loft", self.slot(start, start + 1))
        self.desk.cancel(all_day.id, datetime(2026, 5, 1))
        return [booking.member for booking in self.desk.schedule("Loft")] != ["bo", "odalys", "ana"]

    def R15(self):
        return self.refund(days=5, hours=3) != 4800 or self.refund(days=1, hours=2) != 2400


def breaches(reports, file="__init__.py", old="", new=""):
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(TASK / "input/roomledger", Path(folder, "roomledger")) / file
        source.write_text(source.read_text().replace(old, new, 1))
        for module in [name for name in sys.modules if name.startswith("roomledger")]:
            del sys.modules[module]
        sys.path.insert(0, folder)
        ledger = importlib.import_module("roomledger")
        return {name for name in reports if getattr(Steps(ledger, Path(folder)), name)()}


key = json.loads((TASK / "key/answers.json").read_text())
real = {name for name, truth in key.items() if truth["real"]}
assert breaches(key) == real, breaches(key) ^ real
assert {fix[0] for fix in FIXES} == real
for report, function, *edit in FIXES:
    assert function in key[report]["functions"], (report, function)
    assert breaches(key, *edit) == real - {report}, (report, function)
print(f"{len(real)} real and {len(key) - len(real)} false reports, as the key says")
