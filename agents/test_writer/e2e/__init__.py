"""Turns a scenario into a Playwright test, by playing it on the running app."""
