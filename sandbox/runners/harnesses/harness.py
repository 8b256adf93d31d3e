"""What one kind of test runner adds to the staging that all share."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ....policies.facts import CaseResult, Failure
from ...backends.protocol import Completed
from .stacks import Places


@dataclass(frozen=True, kw_only=True)
class Staged:
    """A fresh copy of a tree, and the way to run a command in it."""

    places: Places
    blobs: Mapping[str, str]
    scratch: Path
    test_seconds: float
    run: Callable[[Sequence[str], Mapping[str, str]], Completed]

    def text(self, path: str) -> str:
        return (self.places.stage / path).read_text(encoding="utf-8", errors="replace")


@dataclass
class Reported:
    """All that a runner reported, less its canaries."""

    results: list[CaseResult] = field(default_factory=list[CaseResult])
    unloadable: dict[str, Failure] = field(default_factory=dict[str, Failure])
    canary_failed: bool = False
    unguarded: bool = False
    _seen: Counter[str] = field(default_factory=Counter[str])

    def name(self, path: str, titles: Sequence[str]) -> str:
        """An id on one line. A second test of the same name gets a number."""
        test = "::".join([path, *(" ".join(title.split()) or "<unnamed>" for title in titles)])
        self._seen[test] += 1
        return test if self._seen[test] == 1 else f"{test}[{self._seen[test]}]"


class Harness(Protocol):
    def run(self, staged: Staged, files: Sequence[str]) -> Reported:
        """Run these test files, or with none the whole suite. It may run others too."""
        ...
