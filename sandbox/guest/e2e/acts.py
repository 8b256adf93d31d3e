"""What a step of a scenario can mean. Words are read into these outside the sandbox, and acted on inside it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

CHECKS = ("see", "holds", "is", "state", "count", "on", "url", "title", "signed-in", "accepted")
UNKNOWN = "unknown"  # a step that nobody has read yet


@dataclass(frozen=True)
class Thing:
    """Something on a page, as the scenario speaks of it."""

    name: str = ""
    kind: str = ""  # "button", "field", "row" and so on, if the scenario says
    exact: bool = False  # the name was in quotes
    nth: int | None = None  # from 0; -1 is the last
    within: Thing | None = None

    def __str__(self) -> str:
        name = f'"{self.name}"' if self.name else ""
        own = " ".join(filter(None, [self.kind, name])) or "it"
        return f"{own} in {self.within}" if self.within else own


@dataclass(frozen=True)
class Act:
    verb: str
    thing: Thing = Thing()
    value: str = ""
    negated: bool = False
    # The scenario gives the very words or number to look for. Only then is their absence a finding.
    exact: bool = False
    by_model: bool = False
    premise: bool = False  # the scenario takes it as given, so it is no fault of the app if it does not hold


class Missing(Exception):
    """This reading of a step fits nothing on the page. Another may."""


class Unclear(Exception):
    """The step cannot be done without a guess, or cannot be done at all."""


def act_from(plain: dict[str, Any]) -> Act:
    fields: dict[str, Any] = {**plain, "thing": _thing_from(plain["thing"])}
    return Act(**fields)


def _thing_from(plain: dict[str, Any]) -> Thing:
    fields: dict[str, Any] = {**plain, "within": plain["within"] and _thing_from(plain["within"])}
    return Thing(**fields)
