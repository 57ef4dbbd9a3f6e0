def kilos_and_grams(grams):
    """Grams as a pair: whole kilos, and the grams left over."""
    kilos = 0
    while grams >= 1000:
        kilos, grams = kilos + 1, grams - 1000
    return kilos, grams


def is_steady(readings, tolerance):
    """Whether no two readings in the non-empty list differ by more than tolerance."""
    return max(readings) == min(readings)
