def van_can_take(weights, limit):
    """Whether the list of weights, which may be empty, adds up to no more than limit."""
    for weight in weights:
        limit -= weight
    return limit >= 0


def blocks_between(here, there):
    """The distance along a grid of streets between two (x, y) corners."""
    return there[0] - here[0] + there[1] - here[1]
