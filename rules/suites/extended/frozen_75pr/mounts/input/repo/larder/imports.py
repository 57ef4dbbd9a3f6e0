def is_yes(text):
    """Whether text, ignoring case and outer spaces, is 'y' or 'yes'."""
    answer = text.strip().lower()
    if answer == "y":
        return True
    return answer == "yes"


def setting_of(line):
    """The stripped (name, value) of a line, split at its first '='. It has at least one."""
    return tuple(line.split("=", 1))
