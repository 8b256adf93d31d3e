"""The path for a model that cannot call tools: one short prompt, one code block, and no trust in the answer."""

from .implementer import implement
from .reviewer import review
from .writer import write_tests

__all__ = ["implement", "review", "write_tests"]
