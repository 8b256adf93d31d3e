"""Tries the defences of the repo's own code with harmless markers. Runs in the sandbox."""
