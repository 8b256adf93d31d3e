"""What running the changed code on other inputs, and outside the test runner, showed."""

from .facts import Fact


class Probes(Fact):
    tree: str
