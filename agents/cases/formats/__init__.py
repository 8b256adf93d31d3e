"""The files of test management tools, read and written."""

from .reader import Reading, read
from .writer import write

__all__ = ["Reading", "read", "write"]
