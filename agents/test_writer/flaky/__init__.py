"""Repairs flaky tests by rule, once experiments have shown the cause."""
