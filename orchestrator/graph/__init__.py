"""The state machine. Begin with `graph.py`."""
