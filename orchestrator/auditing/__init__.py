"""Finds logs, and holds them against what lies outside them: the run's result, its commits and its signatures."""

from .finding import find_log
from .verifying import verify_run

__all__ = ["find_log", "verify_run"]
