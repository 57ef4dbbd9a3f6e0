def out_of_stock(levels):
    """The sorted names in the dict whose level, which may be negative, is 0 or less."""
    names = []
    for name in sorted(levels):
        if levels[name] <= 0:
            names.append(name)
    return names


def cases_needed(units, per_case):
    """The fewest cases that hold units. per_case > 0."""
    return units // per_case
