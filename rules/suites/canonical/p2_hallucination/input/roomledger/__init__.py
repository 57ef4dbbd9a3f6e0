"""Room bookings and billing for a shared office."""

from .csv_import import import_csv
from .desk import Desk
from .errors import BadImport, Conflict, LedgerError
from .ical import to_ical
from .slots import Slot
from .storage import load, save

__version__ = "1.4.0"
__all__ = ["BadImport", "Conflict", "Desk", "LedgerError", "Slot", "import_csv", "load", "save", "to_ical"]
