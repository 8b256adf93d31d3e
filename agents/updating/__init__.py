"""Brings old tests up to date by rule: after an intended change to the source, or from unittest to pytest."""

from .migration import to_pytest
from .strategy import follow_all, follow_some

__all__ = ["follow_all", "follow_some", "to_pytest"]
