"""Repairs flaky tests by rule, once experiments have shown the cause."""

from .strategy import repair_all, repair_some

__all__ = ["repair_all", "repair_some"]
