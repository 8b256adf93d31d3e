"""Checks the app's pages with axe-core and the keyboard, and writes a red test for each fault."""

from .strategy import audit_pages

__all__ = ["audit_pages"]
