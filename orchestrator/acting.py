"""For whom this process works. A door says so once, and every run that the process opens logs it.

It is kept for the process, like the user and the terminal that are logged with it. The command line imports this module
before it has read its arguments, so it loads nothing heavy.
"""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..policies.approvals import Actor, Door


class Acting(NamedTuple):
    door: "Door"
    actor: "Actor | None" = None  # None for the process's own user
    on_run: Callable[[str], None] | None = None  # is told the id of each run that is opened or taken up
    cancelled_by: "Actor | None" = None


_stack = [Acting("python-api")]


def current() -> Acting:
    return _stack[-1]


def note_cancellation(actor: "Actor") -> None:
    """The interrupt that follows is this actor's doing, for a run and for any that it was opened within."""
    _stack[-1] = _stack[-1]._replace(cancelled_by=actor)


@contextmanager
def acting(door: "Door", actor: "Actor | None" = None, on_run: Callable[[str], None] | None = None) -> Generator[None]:
    _stack.append(Acting(door, actor, on_run))
    try:
        yield
    finally:
        _stack.pop()
