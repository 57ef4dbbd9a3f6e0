"""A folder of spreadsheets for a test to edit."""

import tempfile
import unittest
from pathlib import Path

HEADINGS = {
    "berths": "id,length,width,depth",
    "customers": "id,name,member",
    "bookings": "id,customer,berth,boat,length,beam,draught,arrive,leave,cancelled",
    "readings": "berth,date,value",
    "payments": "customer,date,amount,reference",
}


class Office(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        self.save("berths", "A1,12,4.5,2.5")
        self.save("customers", "C1,Zoë Marl,no")
        self.save("bookings", "K1,C1,A1,Tern,10,3,1.5,2025-06-28,2025-07-02,")

    def save(self, name, *rows, encoding="utf-8"):
        Path(self.folder, name + ".csv").write_text("\n".join([HEADINGS[name], *rows, ""]), encoding=encoding)
