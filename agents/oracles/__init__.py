"""Gives weak tests exact assertions, and states properties of the target."""

from .strategy import find_oracles

__all__ = ["find_oracles"]
