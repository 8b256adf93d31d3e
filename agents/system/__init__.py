"""Strategies for tests of a whole running app, and of qualities other than a right answer."""
