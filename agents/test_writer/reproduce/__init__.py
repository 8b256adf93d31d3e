"""Turns the examples in a report into a test, with no model."""
