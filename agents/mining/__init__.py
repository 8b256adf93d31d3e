"""Turns the examples in a report into a test, with no model."""

from .strategy import from_report

__all__ = ["from_report"]
