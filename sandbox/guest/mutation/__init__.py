"""Measures coverage, and tries mutants against the suite."""
