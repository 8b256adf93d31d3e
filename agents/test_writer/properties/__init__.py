"""Gives weak tests exact assertions, and states properties of the target."""
