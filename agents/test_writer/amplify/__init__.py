"""Writes tests for application code by varying those that the suite has."""
