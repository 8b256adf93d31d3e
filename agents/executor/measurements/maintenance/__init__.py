"""Measurements of work that edits old tests: flaky ones, obsolete ones, and those that leave unittest."""
