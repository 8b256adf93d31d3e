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


class Cancellation(KeyboardInterrupt):
    """It stops a run as Ctrl-C does, and says who asked."""

    def __init__(self, actor: "Actor") -> None:
        super().__init__()
        self.actor = actor


_stack = [Acting("python-api")]


def current() -> Acting:
    return _stack[-1]


@contextmanager
def acting(door: "Door", actor: "Actor | None" = None, on_run: Callable[[str], None] | None = None) -> Generator[None]:
    _stack.append(Acting(door, actor, on_run))
    try:
        yield
    finally:
        _stack.pop()
