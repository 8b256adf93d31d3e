"""Checks the app's pages in a browser."""
