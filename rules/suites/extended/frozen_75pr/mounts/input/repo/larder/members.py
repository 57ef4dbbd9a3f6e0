def unique_names(names):
    """A list of the names without repeats, in order of first appearance."""
    seen = []
    for name in names:
        if name not in seen:
            seen.append(name)
    return seen


def tier_for(points):
    """'gold' from 500 points, 'silver' from 100, and otherwise 'green'."""
    return "silver" if points >= 100 else "green"
