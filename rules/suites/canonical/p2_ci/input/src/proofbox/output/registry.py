from proofbox import RecipeError

_WRITERS = {}


def writer(name):
    def register(function):
        _WRITERS[name] = function
        return function

    return register


def write(name, rows):
    if name not in _WRITERS:
        raise RecipeError(f"unknown format {name!r}")
    return _WRITERS[name](rows)
