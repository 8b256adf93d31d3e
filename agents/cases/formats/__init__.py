"""The files of test management tools, read and written."""

from .reading import Reading, read
from .writing import write

__all__ = ["Reading", "read", "write"]
