"""Giving up in a way that the next strategy can build on."""

from .job import GiveUp


class Handover(GiveUp):
    findings: str = ""  # for the next strategy, as feedback
    tree: str | None = None  # work so far, from which it starts
    final: bool = False  # what was measured leaves nothing for any strategy to do
