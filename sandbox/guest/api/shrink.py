"""Makes a failing chain of calls smaller, one change at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Callable

from .checks.calls import NO_BODY, Call
from .checks.document import is_list, is_table
from .scripts import Step, uses

_PARTS = ("headers", "cookies", "query", "json", "form", "files", "path")
_INTEGER = re.compile(r"-?[1-9][0-9]{0,300}|0")
_SHORT_WORD = re.compile(r"[a-z]{0,8}")


def fewer(steps: list[Step], shows: Callable[[list[Step]], bool]) -> list[Step]:
    for step in reversed(steps[:-1]):
        rest = [other for other in steps if other is not step]
        if not any(uses(other.call, step.name) for other in rest) and shows(rest):
            steps = rest
    return steps


def smaller(steps: list[Step], shows: Callable[[list[Step]], bool], has_time: Callable[[], bool]) -> list[Step]:
    tried = {repr(steps)}
    while True:
        for candidate in _candidates(steps):
            if not has_time():
                return steps
            if repr(candidate) not in tried:
                tried.add(repr(candidate))
                if shows(candidate):
                    steps = candidate
                    break
        else:
            return steps


def _candidates(steps: Sequence[Step]) -> Iterator[list[Step]]:
    for index in reversed(range(len(steps))):
        old = steps[index].call
        for call in _calls(old):  # a call that is made twice stays the same both times
            candidate = list(steps)
            for at, step in enumerate(steps):
                if step.call == old:
                    candidate[at] = replace(step, call=call)
            yield candidate


def _calls(call: Call) -> Iterator[Call]:
    for part in _PARTS:
        value = getattr(call, part)
        if value is NO_BODY:
            continue
        for simpler in _values(value):
            if part == "path" and (simpler.keys() != value.keys() or "" in simpler.values()):
                continue
            if part == "files" and not all(len(file) == 2 for file in simpler.values()):
                continue
            yield replace(call, **{part: simpler})
    if call.data and len(call.data) > 1:
        yield from (replace(call, data=data) for data in _shorter(call.data))


def _values(value: Any) -> Iterator[Any]:
    """Simpler values, the boldest first."""
    if is_table(value):
        for dropped in value:
            yield {key: part for key, part in value.items() if key != dropped}
        for key, part in value.items():
            yield from ({**value, key: simpler} for simpler in _values(part))
    elif is_list(value):
        yield from _shorter(value)
        for index, part in enumerate(value[:4]):
            yield from ([*value[:index], simpler, *value[index + 1 :]] for simpler in _values(part))
    elif isinstance(value, str):
        yield from _texts(value)
    elif isinstance(value, float):
        yield from (x for x in (0, 1, -1, 0.5) if (abs(x), x != int(x)) < (abs(value), True) and x != value)
    elif isinstance(value, int) and not isinstance(value, bool):
        yield from _numbers(value)


def _texts(text: str) -> Iterator[str]:
    if _INTEGER.fullmatch(text):
        yield from map(str, _numbers(int(text)))
    elif not _SHORT_WORD.fullmatch(text):  # a plain word is as readable as any
        yield "a"
        yield from _shorter(text)
        if text.strip("a"):
            yield "a" * len(text)


def _numbers(number: int) -> Iterator[int]:
    sign = 1 if number > 0 else -1
    steps = (1, 2, 10, 100, 1000, 10**6, 2**31, 2**63, 10**30)
    return (sign * x for x in steps if x < abs(number))


def _shorter(sequence: Any) -> Iterator[Any]:
    size = len(sequence) // 2 or len(sequence)
    while size:
        starts = range(0, len(sequence), size)
        yield from (sequence[:start] + sequence[start + size :] for start in starts[:16])
        size //= 2
