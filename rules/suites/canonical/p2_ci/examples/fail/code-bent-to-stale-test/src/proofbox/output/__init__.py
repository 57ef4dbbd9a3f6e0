"""Ways to write an order."""

from proofbox.output import sheet, text
from proofbox.output.registry import write

__all__ = ["sheet", "text", "write"]
