"""Keeps the finds that pass on their own, leave nothing changed, and pass in another process under other conditions."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import json
import os
import random
import subprocess
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, Iterator

from ..prepared import new_interpreter
from .cases import label_of
from .request import Line
from .runner import Runner
from .state import Find, State
from .tracer import with_statements
from .workers import gather

_DAY = 86_400
_ELSEWHERE = (("1", "LINT-14", 400.3 * _DAY), ("2", "SST11", 40.6 * _DAY))  # hash seed, time zone, clock


def confirm_finds(runner: Runner, state: State, finds: list[Find], request: dict[str, Any], deadline: float) -> None:
    new = {find.text: find for find in reversed(finds) if find.text not in state.confirmed}
    texts = [text for text in new if text not in state.rejected]
    texts.sort(key=lambda text: -len(new[text].hit))  # in case time runs out
    before = _shared_state(runner) if texts else {}

    def alone(text: str) -> Iterator[tuple[str, Any]]:
        if runner.holds(new[text].lines):
            hit = frozenset(with_statements(runner.tracer.arcs))
            after = _shared_state(runner)
            # A cache may grow, or be made on first use. A call that is there for its effect must leave nothing.
            changed = {key for key in before if after.get(key) != before[key]}
            grew = all(before[key] is None or isinstance(before[key], int) for key in changed)
            harmless = not changed or (grew and _only_asks(new[text].lines))
            yield text, hit if harmless else None

    hits = {text: hit for text, hit in gather(texts, alone, 5, deadline) if hit is not None}
    passed = _elsewhere({text: new[text].lines for text in hits}, request, deadline) if hits else ()
    for text in texts:
        if text in hits and text in passed:
            new[text].hit = hits[text]
            state.confirmed[text] = new[text]
        elif monotonic() < deadline:
            state.rejected.add(text)
            state.unsteady[label_of(new[text].case)] += 1


def _only_asks(lines: list[Line]) -> bool:
    return not any(line.get("check") == "is" and "None" in line.get("expected", "") for line in lines)


def _shared_state(runner: Runner) -> dict[Any, Any]:
    """The size of each container, and the identity of all else, that the repo's modules and their objects hold."""
    found: dict[Any, Any] = {}
    modules = runner.catalogue.imported_sources()
    holders: list[Any] = list(modules)
    for module in modules:
        for value in vars(module).values():
            kind = value if issubclass(type(value), type) else type(value)
            if runner.catalogue.is_ours(kind) or type(value).__name__ == "_local":
                holders.append(value)
    for holder in holders:
        with suppress(Exception):
            for name, value in vars(holder).items():
                found[id(holder), name] = _fingerprint(value)
    return found


def _fingerprint(value: Any) -> int | str | None:
    if value is None:
        return None
    if type(value) in (list, dict, set):
        return len(value)
    return str(id(value))


def _elsewhere(tests: dict[str, list[Line]], request: dict[str, Any], deadline: float) -> set[str]:
    """A hash seed is taken at start-up, so these are new interpreters. Each runs all the tests, in its own order."""
    started: list[tuple[Path, subprocess.Popen[bytes]]] = []
    for seed, zone, offset in _ELSEWHERE:
        file = Path(request["folder"], f"elsewhere-{seed}.out")
        order = random.Random(seed).sample(list(tests.items()), len(tests))
        task = {**request, "state": "", "tests": order, "offset": offset, "note": str(file)}
        command = new_interpreter("unit.main", task, f"elsewhere{seed}")
        started.append((file, subprocess.Popen(command, env={**os.environ, "PYTHONHASHSEED": seed, "TZ": zone})))
    passed = set(tests)
    for file, process in started:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - monotonic(), 1))
        process.kill()
        with suppress(OSError, ValueError):  # with no word from it, the policy's own runs will tell
            passed &= set(json.loads(file.read_text()))
    return passed
