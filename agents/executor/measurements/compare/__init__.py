"""Runs two trees side by side: the same tests, with the same changes to the inputs of their calls."""
