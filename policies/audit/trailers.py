"""Holds a commit's trailers against the log that they name."""

import re
from dataclasses import dataclass
from typing import Self

from ..events import Decided, Event
from .records import RECORD_TRAILER, RUN_TRAILER, Record

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_RUN = re.compile(rf"^{RUN_TRAILER}: (\S+)\s*$", re.MULTILINE)
_RECORD = re.compile(rf"^{RECORD_TRAILER}: ([0-9]{{1,12}}) ([0-9a-f]{{64}})\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    run: str | None
    seq: int | None
    hash: str | None

    @classmethod
    def parse(cls, commit: str, raw: str) -> Self:
        """The last trailers count: the text above them comes from an issue and a model."""
        header, _, message = raw.partition("\n\n")
        runs = _RUN.findall(message)
        named = _RECORD.findall(message)
        seq, record_hash = (int(named[-1][0]), named[-1][1]) if named else (None, None)
        return cls(
            commit, header.partition("\n")[0].removeprefix("tree "), runs[-1] if runs else None, seq, record_hash
        )


def wrong_record(commit: Commit, run_id: str | None, named: tuple[Record, Event] | None) -> str | None:
    """Why the commit does not point at an allowing decision of this log, if it does not."""
    which = f"Commit {commit.id[:12]}"
    if commit.seq is None:
        return f"{which} has no {RECORD_TRAILER} trailer, so nothing shows that it was allowed."
    if named is None:
        return f"{which} names record {commit.seq}, which the log lacks: the log was cut or rewritten."
    record, event = named
    if record.hash != commit.hash:
        return f"{which} gives another hash for record {record.seq}: the log was rewritten there or before."
    if not isinstance(event, Decided) or not event.allowed:
        return f"{which} names record {record.seq}, which is not a decision that allowed anything."
    if commit.run != run_id:
        return f"{which} names the run {commit.run}, but this is the log of {run_id}."
    return None


def wrong_tree(commit: Commit, event: Event) -> str | None:
    if isinstance(event, Decided) and event.tree == commit.tree:
        return None
    return (
        f"Commit {commit.id[:12]} does not hold the tree that record {commit.seq} allowed: "
        "it was amended, rebased or copied since."
    )
