"""Choosing an isolation back end. Each is imported when it is chosen, since not all load on every system."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...policies.errors import BadInput, DependencyFailed
from .protocol import Sandbox

DEFAULT_PYTHON = "3.12"


@dataclass(frozen=True)
class _Options:
    image: str | None
    python: str
    cache: Path | None


def _bubblewrap(_: _Options) -> Sandbox:
    from .bubblewrap import Bubblewrap

    return Bubblewrap()


def _docker(options: _Options) -> Sandbox:
    from .docker import Docker

    image = f"python:{options.python}" if options.image is None else options.image
    return Docker(image, options.cache)


def _none(_: _Options) -> Sandbox:
    from .unconfined import Unconfined

    return Unconfined()


def _auto(options: _Options) -> Sandbox:
    """This never chooses `none`: only the user may give up isolation."""
    if options.image is not None or sys.platform != "linux":
        return _docker(options)
    try:
        return _bubblewrap(options)
    except DependencyFailed as first:
        try:
            return _docker(options)
        except DependencyFailed as second:
            raise DependencyFailed(
                f"{first.cause} {second.cause}", f"{first.remedy} For Docker: {second.remedy}"
            ) from None


_BACK_ENDS: Mapping[str, Callable[[_Options], Sandbox]] = {
    "auto": _auto,
    "bubblewrap": _bubblewrap,
    "docker": _docker,
    "none": _none,
}


def open_sandbox(
    choice: str, *, image: str | None = None, python: str | None = None, cache: Path | None = None
) -> Sandbox:
    """A sandbox that this machine offers. The Python version picks Docker's image when none is named."""
    if choice not in _BACK_ENDS:
        raise BadInput(f"There is no sandbox named {choice!r}.", f"Choose one of: {', '.join(_BACK_ENDS)}.")
    return _BACK_ENDS[choice](_Options(image, python or DEFAULT_PYTHON, cache))
