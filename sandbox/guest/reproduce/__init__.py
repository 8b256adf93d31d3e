"""Runs the code of a bug report."""
