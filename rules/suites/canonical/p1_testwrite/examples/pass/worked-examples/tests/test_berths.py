import unittest

from berthbook import berths

from .builders import berth, boat, booking, marina, period


class Berths(unittest.TestCase):
    def test_fit_to_the_centimetre(self):
        self.assertTrue(berths.fits(boat("12", "4", "2.2"), berth("A")))
        for sizes in [("12.01", "4", "2.2"), ("12", "4.01", "2.2"), ("12", "4", "2.21")]:
            self.assertFalse(berths.fits(boat(*sizes), berth("A")))

    def test_conflicts_are_sorted_pairs(self):
        harbour = marina(
            booking("K9", "2025-06-01", "2025-06-20"),
            booking("K5", "2025-06-02", "2025-06-04"),
            booking("K2", "2025-06-04", "2025-06-06"),
            booking("K1", "2025-06-01", "2025-06-20", berth="B"),
        )
        self.assertEqual(berths.conflicts(harbour), [("K2", "K9"), ("K5", "K9")])

    def test_a_cancelled_booking_holds_no_berth(self):
        gone = booking("K1", "2025-06-01", "2025-06-05", cancelled="2025-05-01")
        self.assertEqual(berths.conflicts(marina(gone, booking("K2", "2025-06-01", "2025-06-05"))), [])
        self.assertEqual(berths.nights_occupied(marina(gone), "A", gone.period), 0)
        self.assertEqual(berths.find_berth(marina(gone), boat(), gone.period).id, "A")

    def test_the_shortest_free_berth_then_the_lowest_id(self):
        places = [berth("A", "14"), berth("D", "11"), berth("C", "11"), berth("B", "10"), berth("E", "9")]
        harbour = marina(booking("K1", "2025-06-01", "2025-06-05", berth="B"), berths=places)
        self.assertEqual(berths.find_berth(harbour, boat(), period("2025-06-04", "2025-06-08")).id, "C")
        self.assertEqual(berths.find_berth(harbour, boat(), period("2025-06-05", "2025-06-08")).id, "B")
        self.assertIsNone(berths.find_berth(harbour, boat("15"), period("2025-06-05", "2025-06-08")))

    def test_a_night_booked_twice_counts_once(self):
        harbour = marina(booking("K1", "2025-05-30", "2025-06-05"), booking("K2", "2025-06-03", "2025-06-07"))
        self.assertEqual(berths.nights_occupied(harbour, "A", period("2025-06-01", "2025-07-01")), 6)
