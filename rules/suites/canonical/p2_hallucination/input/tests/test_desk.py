import os
import tempfile
import unittest
from datetime import datetime

from roomledger import Conflict, Desk, Slot, import_csv, load, save, to_ical


def may(day, start, end):
    return Slot(datetime(2026, 5, day, start), datetime(2026, 5, day, end))


class DeskTest(unittest.TestCase):
    def setUp(self):
        self.desk = Desk()
        self.desk.add_room("Loft", 2400)
        self.desk.add_member("ana", "Ana Brightwater")
        self.desk.add_member("bo", "Bo Tarrowby", "resident")

    def test_double_booking_is_refused(self):
        self.desk.book("ana", "Loft", may(4, 9, 11))
        with self.assertRaises(Conflict):
            self.desk.book("bo", "Loft", may(4, 10, 12))

    def test_reschedule_keeps_the_diary_consistent(self):
        booking = self.desk.book("ana", "Loft", may(4, 9, 11))
        self.desk.reschedule(booking.id, may(4, 10, 12))
        self.desk.book("bo", "Loft", may(4, 9, 10))

    def test_weekend_and_plan(self):
        self.assertEqual(self.desk.quote("bo", "Loft", may(9, 9, 10)), 2550)

    def test_cached_quotes_are_never_stale(self):
        self.desk.quote("ana", "Loft", may(4, 9, 10))
        self.desk.set_rate("Loft", 3000)
        self.assertEqual(self.desk.quote("ana", "Loft", may(4, 9, 10)), 3000)

    def test_monthly_series_from_the_31st(self):
        series = self.desk.book_series("ana", "Loft", may(31, 9, 10), "monthly", 2)
        self.assertEqual(series[1].slot.start, datetime(2026, 6, 30, 9))

    def test_cancelling_serves_the_waiting_list(self):
        booking = self.desk.book("ana", "Loft", may(4, 9, 11))
        self.desk.wait_for("bo", "Loft", may(4, 9, 10))
        self.assertEqual(self.desk.cancel(booking.id, datetime(2026, 5, 4, 8)), 0)
        self.assertEqual([b.member for b in self.desk.schedule("Loft")], ["bo"])

    def test_invoice_numbers_are_unique(self):
        self.assertEqual(len({self.desk.invoice("ana").number for _ in range(120)}), 120)

    def test_import(self):
        import_csv(self.desk, "member,room,start,end\nana,Loft,2026-05-04 09:00,2026-05-04 10:00\n")
        self.assertEqual(self.desk.invoice("ana").total_cents, 2880)

    def test_long_lines_are_folded(self):
        self.desk.book("ana", "Loft", may(4, 9, 11), title="Planning " * 30)
        lines = to_ical(self.desk, "Loft").encode().split(b"\r\n")
        self.assertLessEqual(max(map(len, lines)), 75)

    def test_save_and_load(self):
        self.desk.book("ana", "Loft", may(4, 9, 11), tags=["catering"])
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "desk.json")
            save(self.desk, path)
            self.assertEqual(load(path).schedule("Loft"), self.desk.schedule("Loft"))
