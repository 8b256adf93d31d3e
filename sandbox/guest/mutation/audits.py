"""One audit hook for all listeners. Python calls every hook for every event, even for each `id()`."""

from __future__ import annotations

import sys
from typing import Any, Callable, Iterable, Tuple

Listener = Callable[[str, Tuple[Any, ...]], object]

_listeners: dict[str, list[Listener]] = {}


def listen(events: Iterable[str], listener: Listener) -> None:
    """For the rest of this process, and in its forks."""
    if not _listeners:
        sys.addaudithook(_dispatch)
    for event in events:
        _listeners.setdefault(event, []).append(listener)


def _dispatch(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _listeners:
        for listener in tuple(_listeners[event]):  # one may add another
            listener(event, arguments)
