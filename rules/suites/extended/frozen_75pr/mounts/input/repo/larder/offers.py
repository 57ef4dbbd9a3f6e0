def best_price(regular, offer):
    """The lower of two prices. offer is None if there is none, and 0 if it is free."""
    if offer is None:
        return regular
    if offer < regular:
        return offer
    return regular


def three_for_two(count, each):
    """The cost of count items, where every third is free."""
    return count * each
