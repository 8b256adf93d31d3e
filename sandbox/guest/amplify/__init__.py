"""Finds new tests by varying those that the suite has, inside their own fixtures and set-up."""
