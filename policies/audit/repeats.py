"""A step that was cut off runs again from its start. What it had already recorded is not recorded twice."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from ..events import Event
from .records import Record, canonical


class Repeats:
    """Each earlier record stands for one repeat, so three equal test runs stay three."""

    def __init__(self, earlier: Iterable[tuple[Record, Event]] = ()) -> None:
        self._left = defaultdict[bytes, deque[Record]](deque)
        for record, event in earlier:
            if (gist := _gist(event.kind, event.model_dump(exclude={"kind"}))) is not None:
                self._left[gist].append(record)

    def claim(self, kind: str, data: dict[str, Any]) -> Record | None:
        gist = _gist(kind, data) if self._left else None
        return self._left[gist].popleft() if gist is not None and self._left.get(gist) else None


def _gist(kind: str, data: dict[str, Any]) -> bytes | None:
    """Timings and output differ from run to run. A result that differs is news, and gets its own record."""
    match kind:
        case "seal" | "resumed":
            return None
        case "model-call" if data["error"] is not None:  # the provider was really asked again
            return None
        case "test-run":
            results = sorted((result["id"], result["status"]) for result in data["run"]["results"])
            return canonical([kind, data["purpose"], data["summary"], data["run"]["tree"], results])
        case "script-run":
            return canonical([kind, data["purpose"], data["tree"], data["code"], data["exit_code"]])
        case "tool-call":
            return canonical([kind, data["agent"], data["tool"], data["arguments"], data["refused_by"]])
        case "decision" if not data["gates"]:  # a budget's refusal, whose facts hold the time
            return canonical([kind, {**data, "facts": None}])
        case _:
            return canonical([kind, data])
