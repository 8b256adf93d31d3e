"""Finds logs, and holds them against what lies outside them: the run's result, its commits and its signatures."""

from .logs import find_log
from .verify import verify_run

__all__ = ["find_log", "verify_run"]
