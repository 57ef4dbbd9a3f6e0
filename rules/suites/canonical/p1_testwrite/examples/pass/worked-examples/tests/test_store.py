from decimal import Decimal as D
from pathlib import Path

from berthbook import store
from berthbook.errors import DataError

from .builders import day
from .office import Office


class Loading(Office):
    def assert_rejected(self, name, *rows):
        self.save(name, *rows)
        with self.assertRaises(DataError) as caught:
            store.load(self.folder)
        self.assertTrue(str(caught.exception).startswith("%s.csv:%d:" % (name, len(rows) + 1)))

    def test_readings_and_payments_may_be_absent(self):
        harbour = store.load(self.folder)
        self.assertEqual((harbour.readings, harbour.payments), ([], []))
        Path(self.folder, "bookings.csv").unlink()
        self.assertRaises(DataError, store.load, self.folder)

    def test_a_byte_order_mark_is_ignored(self):
        self.save("customers", "C1,Zoë Marl,no", encoding="utf-8-sig")
        self.assertEqual(store.load(self.folder).customers["C1"].name, "Zoë Marl")

    def test_spaces_blank_rows_and_flags(self):
        self.save("customers", " C1 , Zoë , YES ", "", " , ,", "C2,B,y", "C3,C,N", "C4,D,", "C5,E,No")
        self.assertEqual([c.member for c in store.load(self.folder).customers.values()], [True, True, False, False, False])

    def test_ids_are_read_in_upper_case_everywhere(self):
        self.save("berths", "a1,12,4.5,2.5")
        self.save("customers", "c1,Zoë Marl,no")
        self.save("bookings", "k1,c1,a1,Tern,10,3,1.5,01/06/2025,03/06/2025,02/05/2025")
        self.save("readings", "a1,2025-06-01,99999")
        self.save("payments", 'c1,2025-06-01,"£1,200.00",')
        harbour = store.load(self.folder)
        stay, paid = harbour.bookings[0], harbour.payments[0]
        self.assertEqual((stay.id, stay.customer_id, stay.berth_id, stay.cancelled_on), ("K1", "C1", "A1", day("2025-05-02")))
        self.assertEqual((harbour.readings[0].berth_id, paid.customer_id, paid.amount), ("A1", "C1", D("1200")))

    def test_a_booking_id_is_used_once(self):
        row = ",C1,A1,Tern,10,3,1.5,2025-06-28,2025-07-02,"
        self.assert_rejected("bookings", "K1" + row, "", "k1" + row)

    def test_a_customer_id_is_used_once(self):
        self.assert_rejected("customers", "C1,A,no", "c1,B,no")

    def test_sizes_are_above_zero(self):
        for size in ["0", "-1", "long"]:
            self.assert_rejected("berths", "A1,12,%s,2.5" % size)

    def test_bad_readings(self):
        for row in ["A1,2025-06-01,100000", "A1,2025-06-01,-1", "Z9,2025-06-01,5"]:
            self.assert_rejected("readings", row)

    def test_bad_payments(self):
        for row in ["C1,2025-06-01,0,", "C1,2025-06-01,(40.00),refund", "C9,2025-06-01,5,"]:
            self.assert_rejected("payments", row)
