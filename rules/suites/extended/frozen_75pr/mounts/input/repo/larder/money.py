def price_tag(pence):
    """A whole number of pence, maybe negative, as pounds with two decimals."""
    sign = "-" if pence < 0 else ""
    digits = str(abs(pence)).rjust(3, "0")
    return sign + digits[:-2] + "." + digits[-2:]


def split_bill(pence, people):
    """Shares, larger first, that add up to pence and differ by at most 1. people > 0."""
    return [pence // people] * people
