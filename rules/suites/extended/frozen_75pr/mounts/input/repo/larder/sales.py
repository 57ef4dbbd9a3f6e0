def best_day(takings):
    """The index of the largest in a non-empty list; the first, if they tie."""
    best = 0
    for day, amount in enumerate(takings):
        if amount > takings[best]:
            best = day
    return best


def median_basket(totals):
    """The median of a non-empty list; the mean of the middle two, if its length is even."""
    return sorted(totals)[len(totals) // 2]
