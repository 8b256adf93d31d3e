"""Turns a scenario into a Playwright test, by playing it on the running app."""

from .strategy import from_scenario

__all__ = ["from_scenario"]
