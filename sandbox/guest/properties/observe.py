"""Runs instrumented tests, and describes the values that their weak assertions let pass."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Callable

from ..forks import DeadlinePassed
from ..mutation.request import Measuring
from ..mutation.suite import Run, Suite
from ..unit.assertions import describe
from .request import SEE
from .seeds import Recorder

_MOST_ITEMS = 30


class Observer:
    def __init__(self, run: Run) -> None:
        self._stage = str(run.stage)
        self._recorder = Recorder(run.files)
        self._seen: list[tuple[int, list[Any]]] = []

    def see(self, number: int, code: str, value: Callable[[], Any], times: int) -> None:
        """Code is run twice to show that it can be: the new assertion will run it once more."""
        for _ in range(times):
            lines: list[Any] = []
            with suppress(Exception):
                lines = self._describe(code, value(), fresh=times > 1)
            if (number, lines) not in self._seen:
                self._seen.append((number, lines))

    def _describe(self, code: str, value: Any, *, fresh: bool) -> list[Any]:
        if fresh and isinstance(value, Iterator) and not hasattr(value, "read"):  # pyright: ignore[reportUnknownArgumentType]
            items: list[Any] = list(islice(value, _MOST_ITEMS))  # pyright: ignore[reportUnknownArgumentType]
            return describe(f"list({code})", items, self._is_ours) if len(items) < _MOST_ITEMS else []
        return describe(code, value, self._is_ours)

    def _is_ours(self, kind: type) -> bool:
        return str(getattr(sys.modules.get(kind.__module__), "__file__", "")).startswith(self._stage)

    def start(self) -> Callable[[str], Any]:
        sys.setprofile(self._recorder)
        return self._take

    def _take(self, _test: str) -> dict[str, Any]:
        seen, self._seen = self._seen, []
        return {"values": seen, "calls": self._recorder.take()}


def main(request: Measuring) -> None:
    run = Run(request)
    observer = Observer(run)
    setattr(builtins, SEE, observer.see)

    def observe(suite: Suite) -> None:
        def on_result(result: dict[str, Any]) -> None:
            run.answer.add(kind="observed", test=result["test"], status=result["status"], **result.get("seen", {}))

        suite.run_in_order(suite.tests, observer.start, on_result)

    with suppress(DeadlinePassed):
        run.collect_in_fork(lambda folder: run.collect(folder, observe))
