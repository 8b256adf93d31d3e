"""Turns a report into a test with no model."""
