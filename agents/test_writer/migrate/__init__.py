"""Moves tests from unittest to pytest by rule."""
