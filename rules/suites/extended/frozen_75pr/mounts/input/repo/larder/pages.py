def last_entries(entries, count):
    """The last count entries of the list, or all if there are fewer."""
    kept = list(entries)
    while len(kept) > count:
        kept.pop(0)
    return kept


def page_of(items, number, size):
    """That page of the list, counted from 1; empty past the end. size > 0."""
    return items[number * size : (number + 1) * size]
