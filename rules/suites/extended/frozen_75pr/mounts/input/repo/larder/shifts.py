def clashes(first, second):
    """Whether two (start, end) shifts share time. start < end, and the end is excluded."""
    if first[1] <= second[0] or second[1] <= first[0]:
        return False
    return True


def minutes_worked(start, end):
    """Minutes from start to end, each 0 to 1439. It may pass midnight, and is under a day."""
    return end - start
