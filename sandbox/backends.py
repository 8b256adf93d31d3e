"""Choosing an isolation back end."""

from collections.abc import Callable, Mapping

from ..policies.errors import BadInput, DependencyFailed
from .bubblewrap import Bubblewrap
from .isolation import Sandbox
from .unconfined import Unconfined


def _docker() -> Sandbox:
    raise DependencyFailed("This version has no Docker sandbox.", "Use `--sandbox bubblewrap`.")


# `auto` never falls back to `none`.
_BACK_ENDS: Mapping[str, Callable[[], Sandbox]] = {
    "auto": Bubblewrap,
    "bubblewrap": Bubblewrap,
    "docker": _docker,
    "none": Unconfined,
}


def open_sandbox(choice: str) -> Sandbox:
    """A sandbox that has been seen to work on this machine."""
    if choice not in _BACK_ENDS:
        raise BadInput(f"There is no sandbox named {choice!r}.", f"Choose one of: {', '.join(_BACK_ENDS)}.")
    return _BACK_ENDS[choice]()
