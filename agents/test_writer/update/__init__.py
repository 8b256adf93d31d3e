"""Brings old tests up to date by rule, after an intended change to the source."""
