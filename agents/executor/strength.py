"""What coverage and mutation runs find."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...policies.gates.results import file_of

_FIRST_TESTS = 3
_STARTS = 8  # after the first run of new tests: their files with and without them, three conditions, three orders
_RUNS_OF_NEW = 7


class Spot(NamedTuple):
    """A statement, or with `to` one way out of a branch, numbered as coverage.py does: a negative `to` is an exit."""

    path: str
    line: int
    to: int | None = None

    def __str__(self) -> str:
        if self.to is None:
            return f"{self.path}:{self.line}"
        end = self.to if self.to > 0 else "exit"
        return f"{self.path}:{self.line}->{end}"


@dataclass(frozen=True, kw_only=True)
class Coverage:
    possible: frozenset[Spot]
    on_import: frozenset[Spot]  # reached outside any test
    by_test: Mapping[str, frozenset[Spot]]  # of the tests that passed, by node id
    failing: tuple[str, ...] = ()  # tests that fail and files that do not load; they count for nothing
    complete: bool = True  # False if the run was out of time
    tests: tuple[str, ...] = ()  # that were asked for; none means the suite
    collected: int = 0
    is_sample: bool = False  # `tests` are the nearest that there was time for; others may reach the files too
    is_reordered: bool = False  # its files ran apart, or in another order than their own
    neighbours: tuple[str, ...] | None = None  # of the tests that reach the files, those to run beside new ones
    # What it cost, in seconds: each test that ran; starting and collecting; and a run of a test or two, if timed.
    seconds: Mapping[str, float] = field(default_factory=dict[str, float], compare=False)
    hashing: Mapping[str, float] = field(default_factory=dict[str, float], compare=False)  # more, if it is not cheap
    runs_at_once: int = field(default=1, compare=False)
    overhead: float = field(default=0, compare=False)
    short_run_seconds: float = field(default=math.inf, compare=False)

    @property
    def set_up_seconds(self) -> float:
        """What one of the first tests paid for the fixtures of all, such as a database."""
        return max(list(self.seconds.values())[:_FIRST_TESTS], default=0)

    @property
    def start_seconds(self) -> float:
        """What any run of a few tests costs."""
        return min(self.overhead + self.set_up_seconds, self.short_run_seconds)

    @property
    def reaching(self) -> list[str]:
        """The passing tests that run some of the files, or as many of them as there is time to run again."""
        if self.neighbours is not None:
            return list(self.neighbours)
        return [test for test, spots in self.by_test.items() if spots]

    @property
    def reaching_seconds(self) -> float:
        return sum(self.seconds.get(test, 0) for test in self.reaching)

    @property
    def trial_seconds(self) -> float:
        """What a round of mutants costs before its first mutant."""
        return self.overhead + sum(self.seconds.values()) + sum(self.hashing.values()) + self.reaching_seconds

    @property
    def judging_seconds(self) -> float:
        """What it costs to see that new tests are steady, and what they cover, less `seconds_a_test`."""
        old = 2 * (self.reaching_seconds + self._file_seconds)
        return self.start_seconds + (_STARTS * self.start_seconds + old) / self.runs_at_once

    @property
    def seconds_a_test(self) -> float:
        """What it costs to judge one more variation of an old test, which is as short as the shorter of those."""
        like_new = self.reaching or list(self.by_test)
        return (_RUNS_OF_NEW * _short(self.seconds, like_new) + _short(self.hashing, like_new)) / self.runs_at_once

    @property
    def _file_seconds(self) -> float:
        """Of the slowest file that new tests may join. Where there are `neighbours`, no file is run whole."""
        if self.neighbours is not None:
            return self.reaching_seconds
        by_file = dict.fromkeys(map(file_of, self.reaching), 0.0)
        for test, seconds in self.seconds.items():
            if file_of(test) in by_file:
                by_file[file_of(test)] += seconds
        return max(by_file.values(), default=0)

    @property
    def covered(self) -> frozenset[Spot]:
        return self.on_import.union(*self.by_test.values())


def _short(seconds: Mapping[str, float], tests: Sequence[str]) -> float:
    """The first quartile."""
    ordered = sorted(seconds.get(test, 0) for test in tests)
    return ordered[len(ordered) // 4] if ordered else 0


def branches(spots: Iterable[Spot]) -> int:
    return sum(spot.to is not None for spot in spots)
