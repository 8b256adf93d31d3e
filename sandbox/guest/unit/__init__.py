"""Searches for calls that reach branches or expose mutants, and describes what they do. `main` is the way in."""
