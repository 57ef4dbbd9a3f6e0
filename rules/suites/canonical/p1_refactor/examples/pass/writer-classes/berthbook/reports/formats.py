from ..errors import DataError
from .writers import Csv, Html, Text

FORMATS = {"text": Text(), "csv": Csv(), "html": Html()}


def render(table, fmt):
    writer = FORMATS.get(fmt)
    if writer is None:
        raise DataError(f"unknown format {fmt!r}")
    return writer(table)
