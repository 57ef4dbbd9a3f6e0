"""Ways to write an order."""

from .registry import write
from .sheet import as_csv
from .text import as_text

__all__ = ["as_csv", "as_text", "write"]
