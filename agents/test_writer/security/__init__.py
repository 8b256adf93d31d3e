"""Defensive regression tests of the repo's own code."""
