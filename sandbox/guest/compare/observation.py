"""Describes what came of one call: its result or error, and all that it changed."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import dis
import inspect
import io
import itertools
from contextlib import suppress
from typing import Any

from ..probes.values import class_of, derives
from .calls import Call, source_of
from .clock import clock
from .databases import databases
from .effects import effects
from .state import State, in_stage, is_of_the_repo, kind_of, plain_text, shortened

_MOST_ITEMS = 200
_MOST_OPERANDS = 60


class Observation:
    """Begins when it is made, just before the call."""

    def __init__(self, call: Call, *, varied: bool) -> None:
        self.marks: set[int] = set()
        self.operands: list[tuple[int, Any, Any]] = []  # of the comparisons that the code made
        self.call = call
        self.input = call.text()
        self.before = State(self._roots())
        self.changed_state = False
        self._rows = databases.parts()
        clock.stands_still = True
        databases.begin()
        effects.begin(guarded=varied)

    def compared(self, mark: int, left: Any, right: Any) -> None:
        if len(self.operands) < _MOST_OPERANDS:
            self.operands.append((mark, left, right))

    def end(self, result: Any, error: BaseException | None) -> dict[str, Any]:
        parts = effects.end()
        databases.end()
        clock.stands_still = False
        after = State(self._roots())
        changes = self._changes(after)
        self.changed_state = bool(changes)
        parts.update(changes)
        if databases.written:
            parts.update(_differing(self._rows, databases.parts(), complete=True))
        private = {**self.before.private, **after.private}
        private.update({name: kind_of(value) for name, value in self.call.shared().items()})
        if error is None:
            given = State({"result": result})
            parts.update(given.parts)
            private.update(given.private)
            if derives(result, list, dict, set) and id(result) in after.objects:
                parts["whether the result is a copy"] = "False"
        else:
            parts["error"] = class_of(error).__name__
            parts["message"] = shortened(", ".join(plain_text(part) or source_of(part) for part in error.args))
        return {
            "input": self.input,
            "shown": source_of(result) if error is None else "",
            "parts": parts,
            "private": private,
            "deliberate": error is not None and _is_deliberate(error),
            "marks": sorted(self.marks),
            "logged": effects.logged[:10],
            "queried": sorted(databases.names),
            "size": len(self.before.parts) + len(self._rows),
        }

    def _roots(self) -> dict[str, Any]:
        return {**self.call.arguments, **self.call.shared()}

    def _changes(self, after: State) -> dict[str, str]:
        before = self.before
        changes = _differing(before.parts, after.parts, complete=not (before.partial or after.partial))
        # Libraries fill their caches when they are read, and so does code that is only asked another way.
        words = set(self.call.subject["words"])
        caches = [
            path
            for path in changes
            if path in after.foreign
            and before.parts.get(path, "None") == "None"
            and path.rpartition(".")[2] not in words
        ]
        within = tuple(f"{path}{mark}" for path in caches for mark in ".[")
        return {path: text for path, text in changes.items() if path not in caches and not path.startswith(within)}


async def completed(call: Call) -> Any:
    """Makes the call, and draws out a result that is computed only when it is used."""
    result = call.make()
    if inspect.iscoroutinefunction(call.function):
        result = await result
    if inspect.isasyncgen(result):
        return {"yields": await _async_items(result, throws=call.throws)}
    kind = class_of(result)
    if hasattr(kind, "__next__") and not derives(result, io.IOBase):
        if call.throws:
            next(result)
            result.throw(RuntimeError())
        return {"yields": list(itertools.islice(result, _MOST_ITEMS))}
    is_lazy = hasattr(kind, "__iter__") and hasattr(kind, "__len__") and hasattr(kind, "filter")
    if is_lazy and not is_of_the_repo(kind):  # a query
        return list(itertools.islice(result, _MOST_ITEMS))
    return result


async def _async_items(generator: Any, *, throws: bool) -> list[Any]:
    items: list[Any] = []
    async for item in generator:
        items.append(item)
        if throws:
            await generator.athrow(RuntimeError())
        if len(items) >= _MOST_ITEMS:
            break
    return items


def _differing(before: dict[str, str], after: dict[str, str], *, complete: bool) -> dict[str, str]:
    changed = {path: text for path, text in after.items() if before.get(path) != text}
    if complete:
        # What a container has lost shows in its size, but an attribute can be deleted without a trace.
        gone = [path for path in before.keys() - after.keys() if path.rpartition(".")[2].isidentifier()]
        return {**{path: "gone" for path in gone if after.get(path.rpartition(".")[0], "")[:2] == "a "}, **changed}
    return {path: text for path, text in changed.items() if path in before}


def _is_deliberate(error: BaseException) -> bool:
    """Whether a `raise` in the repo made it."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    with suppress(Exception):
        if trace and in_stage(trace.tb_frame.f_code.co_filename):
            return dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    return False
