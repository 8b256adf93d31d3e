"""Checks a whole log in one pass."""

from pathlib import Path

from ..events import Sealed
from ..facts import Fact
from .reader import Damaged, event_of, records


class Verification(Fact):
    """What `audit verify` found."""

    ok: bool
    records: int  # that were read and found intact
    head: str | None
    finished: bool = False
    first_bad: int | None = None
    problem: str | None = None


def verify(path: Path, *, head: str | None = None) -> Verification:
    """`head` is the final hash as the run's result gave it; with it, a log that was rewritten whole shows too."""
    count, last, seal = 0, None, None
    try:
        for record in records(path):
            if seal and seal.final:
                raise Damaged(record.seq, "comes after the seal")
            event = event_of(path, record)
            count, last, seal = record.seq, record.hash, event if isinstance(event, Sealed) else None
        if seal is None:
            raise Damaged(count + 1, "is missing: there is no seal, so the log was cut or its run has not ended")
        if head is not None and head != last:
            raise Damaged(count, "is not the one that the run ended on: the log was cut or rewritten")
    except Damaged as damage:
        return Verification(ok=False, records=count, head=last, first_bad=damage.seq, problem=damage.cause)
    return Verification(ok=True, records=count, head=last, finished=seal.final)
