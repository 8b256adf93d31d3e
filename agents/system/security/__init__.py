"""Defensive regression tests of the repo's own code."""

from .strategy import try_defences

__all__ = ["try_defences"]
