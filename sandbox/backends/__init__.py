"""The ways to isolate a process. `protocol.py` says what each must offer."""
