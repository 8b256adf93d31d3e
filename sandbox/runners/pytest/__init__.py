"""Runs pytest, or a Python project's own test command, in the sandbox. `guest/plugin/` is the other half."""
