"""Describes a value, whose methods may raise or never end."""

from __future__ import annotations

import contextlib
import signal
from typing import Any, Callable, Generator

MOST_CHARS = 6000
_MOST_ATTRIBUTES = 80
_TELLING_CHARS = 30  # a shorter text could be in a report by chance


class Stuck(BaseException):
    """Not an Exception, so that the project's code cannot catch it and go on."""


def _interrupt(*_: object) -> None:
    raise Stuck


@contextlib.contextmanager
def within(seconds: float) -> Generator[None, None, None]:
    signal.signal(signal.SIGALRM, _interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Its result, or None. The limit that is running, if there is one, goes on afterwards."""
    left, interval = signal.getitimer(signal.ITIMER_REAL)
    try:
        with within(3):
            return function(*arguments)
    except BaseException:
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, left, interval)


def describe(value: Any) -> dict[str, Any]:
    texts = {"repr": attempt(repr, value), "text": attempt(str, value)}
    if any(text is None or len(text) >= MOST_CHARS for text in texts.values()):
        return {"type": type(value).__name__}
    return dict(texts, type=type(value).__name__, length=attempt(len, value))


def attribute_texts(value: Any) -> dict[str, str]:
    """The longer texts among its public attributes."""

    def text_of(name: str) -> str:
        part = getattr(value, name)
        return "" if callable(part) else str(part)

    def read_all() -> None:
        for name in [name for name in dir(value) if not name.startswith("_")][:_MOST_ATTRIBUTES]:
            with contextlib.suppress(Exception):
                text = text_of(name)
                if _TELLING_CHARS <= len(text) < MOST_CHARS:
                    texts[name] = text

    texts: dict[str, str] = {}
    attempt(read_all)
    return texts
