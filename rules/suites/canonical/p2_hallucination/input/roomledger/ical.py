"""Export for calendar programs and the door displays."""

LINE_LIMIT = 75
STAMP = "%Y%m%dT%H%M%S"


def escape(text):
    for special in "\\;,":
        text = text.replace(special, "\\" + special)
    return text


def fold(line):
    """Breaks a long line. Each continuation starts with a space, which counts towards the limit."""
    pieces = [""]
    for character in line:
        if len(pieces[-1] + character) > LINE_LIMIT:
            pieces.append(" ")
        pieces[-1] += character
    return "\r\n".join(pieces)


def to_ical(desk, room):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//roomledger//EN"]
    for booking in desk.schedule(room):
        lines += [
            "BEGIN:VEVENT",
            f"UID:{booking.id}@pennywhistle.example",
            f"DTSTART:{booking.slot.start.strftime(STAMP)}",
            f"DTEND:{booking.slot.end.strftime(STAMP)}",
            f"SUMMARY:{escape(booking.title or desk.members[booking.member].name)}",
            f"LOCATION:{escape(room)}",
            "END:VEVENT",
        ]
    lines.append("END:VCALENDAR")
    return "".join(fold(line) + "\r\n" for line in lines)
