"""A scenario as it was written, whatever its format."""

from dataclasses import dataclass
from typing import Literal

from ....sandbox.guest.e2e.acts import Act

Move = list[Act]  # the ways in which one clause can be read, the likeliest first
Role = Literal["given", "action", "expectation"]


@dataclass(frozen=True)
class Step:
    text: str
    role: Role = "action"  # in plain words nothing marks an expectation, and its wording decides
    data: str = ""
    table: tuple[tuple[str, ...], ...] = ()

    def __str__(self) -> str:
        data = self.data or "; ".join(" | ".join(row) for row in self.table)
        return f"{self.text} [{data}]" if data else self.text


@dataclass(frozen=True)
class Scenario:
    title: str
    steps: tuple[Step, ...]
