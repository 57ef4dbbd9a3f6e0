from berthbook import berths
from berthbook.periods import month_period
from berthbook.reports.table import Table


def occupancy_table(marina, month):
    period = month_period(month)
    present = [b for b in marina.bookings if b.active and b.period.overlap(period)]
    rows = []
    for berth_id in sorted(marina.berths):
        nights = berths.nights_occupied(marina, berth_id, period)
        names = sorted({b.boat.name for b in present if b.berth_id == berth_id})
        rows.append((berth_id, nights, period.nights - nights, ", ".join(names)))
    booked, free = (sum(row[i] for row in rows) for i in (1, 2))
    notes = [f"{100 * booked // (booked + free)}% full."] if rows else []
    headings = ["Berth", "Booked", "Free", "Boats"]
    return Table(f"Occupancy in {period.start:%m/%Y}", headings, rows, [("Total", booked, free, None)], notes)
