"""What coverage and mutation runs find."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple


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

    @property
    def covered(self) -> frozenset[Spot]:
        return self.on_import.union(*self.by_test.values())


def branches(spots: Iterable[Spot]) -> int:
    return sum(spot.to is not None for spot in spots)
