"""Observes calls inside running tests, and makes them again on other inputs, so that two trees can be compared."""
