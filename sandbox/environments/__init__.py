"""Builds and caches the Python environment in which a repo's tests run. Begin with `prepare.py`."""
