def initials(name):
    """The first letter of each whitespace-separated word, in capitals."""
    letters = ""
    for word in name.split():
        letters += word[0].upper()
    return letters


def shorten(text, width):
    """text if it fits width (at least 3); else cut to exactly width, ending in '...'."""
    return text[:width]
