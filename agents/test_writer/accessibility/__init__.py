"""Checks the app's pages with axe-core and the keyboard, and writes a red test for each fault."""
