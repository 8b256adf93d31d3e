"""Structured manual test cases: a library of them, and writing new ones from requirements."""
