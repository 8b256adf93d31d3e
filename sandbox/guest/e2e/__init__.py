"""Plays scenarios on the app in a browser."""
