"""Checks a whole log in one pass."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Self

from ..events import Event, Sealed
from ..facts import Fact
from .reader import Damaged, event_of, records
from .records import Record

Check = Literal["chain", "replay", "commits", "signature", "strict"]
Watcher = Callable[[Record, Event], None]


class Verification(Fact):
    """What `audit verify` found."""

    version: Literal[1] = 1
    ok: bool
    records: int  # that were read and found intact
    head: str | None
    finished: bool = False
    failed: Check | None = None
    first_bad: int | None = None
    problem: str | None = None
    commits: tuple[str, ...] = ()  # whose trailer and tree were found to match the log
    replayed: int | None = None  # answers that the policy gave again; None when that was not asked
    not_replayed: int | None = None  # answers that were given under another revision of a rule
    signed_by: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # what could not be checked, and why

    def failing(self, check: Check, problem: str, first_bad: int | None = None) -> Self:
        return self.model_copy(update={"ok": False, "failed": check, "problem": problem, "first_bad": first_bad})

    def without(self, *unchecked: str) -> Self:
        return self.model_copy(update={"unchecked": (*self.unchecked, *unchecked)})


def verify(path: Path, *, head: str | None = None, watchers: Sequence[Watcher] = ()) -> Verification:
    """`head` is the final hash as the run's result gave it; with it, a log that was rewritten whole shows too.

    Each watcher is shown every intact record, so that nothing needs a second pass or the whole log in memory.
    """
    count = 0
    last = None
    seal = None
    named = None
    try:
        for record in records(path):
            if seal and seal.final:
                raise Damaged(record.seq, "comes after the seal")
            event = event_of(path, record)
            for watch in watchers:
                watch(record, event)
            count, last, seal = record.seq, record.hash, event if isinstance(event, Sealed) else None
            if last == head:
                named = count
        if seal is None:
            raise Damaged(count + 1, "is missing: there is no seal, so the log was cut or its run has not ended")
        if named is not None and named < count:
            raise Damaged(named + 1, "comes after the one that the run is said to have ended on")
        if head is not None and named is None:
            if seal.final:
                raise Damaged(count, "is not the one that the run ended on: the log was rewritten")
            raise Damaged(count + 1, "is missing: the run did not end here, so the log was cut or rewritten")
    except Damaged as damage:
        return Verification(ok=False, records=count, head=last).failing("chain", damage.cause, damage.seq)
    return Verification(ok=True, records=count, head=last, finished=seal.final)
