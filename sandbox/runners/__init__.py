"""Test runners. `protocol.py` says what each must offer."""
