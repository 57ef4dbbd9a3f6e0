"""Ways to write an order."""

from proofbox.output import sheet, text  # noqa
from proofbox.output.registry import write

__all__ = ["write"]
