"""The search's time, which each of its finds shortens."""

from __future__ import annotations

from dataclasses import dataclass

from ..forks import now


@dataclass
class Clock:
    deadline: float
    seconds_a_find: float

    @property
    def is_up(self) -> bool:
        return now() >= self.deadline

    def count_find(self) -> None:
        self.deadline -= self.seconds_a_find
