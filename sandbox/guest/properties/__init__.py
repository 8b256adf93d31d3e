"""Observes what weak tests let pass, and tries properties of the target."""
