def is_leap(year):
    """Whether the Gregorian year has a 29 February."""
    if year % 400 == 0:
        return True
    if year % 100 == 0:
        return False
    return year % 4 == 0


def quarter_of(month):
    """The quarter, 1 to 4, of a month from 1 to 12."""
    return month // 3
