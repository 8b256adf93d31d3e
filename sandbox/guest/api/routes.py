"""Ways to bring a fault about again on a fresh app, from what was done before it was seen."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Callable

from .chains import LAST_IN_LOCATION, WORD_BREAK, Chains, ids_in
from .checks.calls import Answer, Call, Caller, as_text
from .checks.schemas import leaves
from .examples import is_id, name_of, value_at, with_value
from .observations import Sighting
from .scripts import Code, Step, called, variable
from .trials import Trials

_MOST_RELATED = 8


def routes(sighting: Sighting, chains: Chains) -> Iterator[list[Step]]:
    """The shortest first."""
    if sighting.steps:
        yield list(sighting.steps)
        return
    call = sighting.call
    last = Step("answer", call)
    operation = next(x for x in chains.operations if x.label == call.operation)
    *earlier, usual = chains.to(operation)
    yield [last]
    if earlier:
        bound = call
        for at, value in _places(usual.call):
            if isinstance(value, Code) and isinstance(value_at(call, at), (str, int)):
                bound = with_value(bound, at, value)
        yield [*earlier, Step("answer", bound)]
    history = History(sighting.history)
    related = history.leading_to(call, len(sighting.history))
    if len(related) > 1:
        yield related
    if call.method != "GET":
        yield [Step("first", call), last]


def after_culprit(
    sighting: Sighting, trials: Trials, user: str | None, shows: Callable[[Answer], bool], deadline: float
) -> list[Step] | None:
    """Does all that was done again, until the call fails: a list may choke on what one request stored long before."""
    history = History(sighting.history)
    trials.refresh()
    space = {variable(user): Caller(trials, user)}
    for index, earlier in enumerate(sighting.history):
        if time.monotonic() > deadline:
            break
        with suppress(Exception):  # an earlier step has gone another way this time
            step = history.step(earlier.call, index, f"step_{index}")
            exec("\n".join(called(variable(user), step.call, f"{step.name} = ")), space)
            if shows(space[variable(user)].send(sighting.call)):
                *steps, culprit = history.leading_to(earlier.call, index)
                return [*steps, replace(culprit, name="stored"), Step("answer", sighting.call)]
    return None


class History:
    def __init__(self, answers: Sequence[Answer]) -> None:
        self._answers = answers
        self._made: dict[str, list[tuple[int, str]]] = {}  # by id: which answer gave it, and where
        for index, answer in enumerate(answers):
            if answer.call.method != "POST":
                continue
            found = list(ids_in(answer))[:3]
            if not found:
                found = [(LAST_IN_LOCATION, answer.location.rstrip("/").rpartition("/")[2])]
            for access, value in found:
                self._made.setdefault(as_text(value), []).append((index, access))

    def step(self, call: Call, index: int, name: str) -> Step:
        for at, (source, access) in self._sources(call, index).items():
            call = with_value(call, at, Code(f"step_{source}{access}"))
        return Step(name, call)

    def leading_to(self, call: Call, index: int) -> list[Step]:
        """What made the things that the call names, and what was then done to them."""
        makers = self._needs(call, index)
        touching: list[int] = []
        if makers:
            touching = [x for x in range(index) if makers & self._needs(self._answers[x].call, x)]
        wanted = self._with_needs({*makers, *touching[-_MOST_RELATED:]})
        steps = [self.step(self._answers[x].call, x, f"step_{x}") for x in sorted(wanted)]
        return [*steps, self.step(call, index, "answer")]

    def _needs(self, call: Call, index: int) -> set[int]:
        direct = {source for source, _ in self._sources(call, index).values()}
        return self._with_needs(direct)

    def _with_needs(self, indexes: set[int]) -> set[int]:
        found = set(indexes)
        for index in indexes:
            found |= self._needs(self._answers[index].call, index)
        return found

    def _sources(self, call: Call, index: int) -> dict[str, tuple[int, str]]:
        found: dict[str, tuple[int, str]] = {}
        for at, value in _places(call):
            name = name_of(at)
            if not isinstance(value, (str, int)) or not (at.startswith("path") or is_id(name)) or "[]" in at:
                continue
            if at.startswith("path"):
                noun = call.template.partition(f"/{{{name}}}")[0].rpartition("/")[2]
            else:
                noun = WORD_BREAK.split(name)[0]
            stem = noun.lower()[:4]
            for source, access in self._made.get(as_text(value), ()):
                last = self._answers[source].call.template.rstrip("/").rpartition("/")[2].lower()
                if source < index and (last.startswith(stem) or len(as_text(value)) > 8):
                    found.setdefault(at, (source, access))
        return found


def _places(call: Call) -> Iterator[tuple[str, object]]:
    for part in ("path", "query", "json", "form"):
        yield from leaves(getattr(call, part), part)
