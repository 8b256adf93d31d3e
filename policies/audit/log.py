"""Appends records, each holding the hash of the one before."""

import codecs
import json
import os
from collections.abc import Generator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..errors import BadInput
from ..events import Event, Sealed
from .reader import event_of, records
from .records import GENESIS, VERSION, Record, canonical, digest, payload_path
from .repeats import Repeats
from .secrets import Redactor

_INLINE_BYTES = 1024


class AuditLog:
    def __init__(self, path: Path, redactor: Redactor) -> None:
        """Start a log, or go on with one after checking its chain."""
        self.path = path
        self._redactor = redactor
        self._repeats = Repeats()
        self.count: int = 0
        self.head: str = GENESIS
        if path.exists():
            for record in records(path):
                self.count, self.head = record.seq, record.hash
            _end_last_line(path)

    def events(self, *kinds: str) -> list[tuple[Record, Event]]:
        if not self.count:
            return []
        return [(record, event_of(self.path, record)) for record in records(self.path) if record.kind in kinds]

    @contextmanager
    def repeating(self, *, after: int) -> Generator[list[Event]]:
        """Within this, appending what the log has had since that record gives the earlier record. Yields those."""
        earlier: list[tuple[Record, Event]] = []
        if self.count > after:
            earlier = [(record, event_of(self.path, record)) for record in records(self.path) if record.seq > after]
        self._repeats = Repeats(earlier)
        try:
            yield [event for _, event in earlier]
        finally:
            self._repeats = Repeats()

    def append(self, event: Event) -> Record:
        data = self._redactor.json(event.model_dump(exclude={"kind"}))
        if earlier := self._repeats.claim(event.kind, data):
            return earlier
        encoded = {name: canonical(value) for name, value in data.items()}
        payloads = {name: self._store(blob) for name, blob in encoded.items() if len(blob) > _INLINE_BYTES}
        record, line = _following(self.count, self.head, event.kind, data, payloads)
        size = self.path.stat().st_size if self.path.exists() else 0
        try:
            with self.path.open("ab") as stream:
                stream.write(line + b"\n")
                if event.kind in ("decision", "seal", "transition"):  # commits, results and checkpoints point at these
                    stream.flush()
                    os.fsync(stream.fileno())
            self.count, self.head = record.seq, record.hash
        except BaseException:  # a full disk or Ctrl-C: the next record must not follow half of this one
            self.count, self.head = record.seq - 1, record.prev
            with suppress(OSError):
                os.truncate(self.path, size)
            raise
        return record

    def _store(self, blob: bytes) -> str:
        content_hash = digest(blob)
        target = payload_path(self.path, content_hash)
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            draft = target.with_suffix(".tmp")
            with draft.open("wb") as stream:
                stream.write(blob)
                stream.flush()
                os.fsync(stream.fileno())  # a record that outlived its payload in a power cut would never verify
            draft.replace(target)
        return content_hash


def sealing_line(count: int, head: str, seal: Sealed) -> tuple[Record, bytes]:
    """The end of a log that is not kept in a file."""
    return _following(count, head, seal.kind, seal.model_dump(exclude={"kind"}), {})


def _following(
    count: int, head: str, kind: str, data: dict[str, Any], payloads: dict[str, str]
) -> tuple[Record, bytes]:
    body = {
        "version": VERSION,
        "seq": count + 1,
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "prev": head,
        "kind": kind,
        "data": {name: value for name, value in data.items() if name not in payloads},
        "payloads": payloads,
    }
    record = Record.model_validate({**body, "hash": digest(canonical(body))})
    return record, canonical({**body, "hash": record.hash})


def drop_torn_line(path: Path) -> int:
    """Take off a last line that a kill left half written, and give its length. It never was a record."""
    data = path.read_bytes() if path.exists() else b""
    last = data.rpartition(b"\n")[2]
    if not last.startswith(b"{"):
        return 0
    with suppress(ValueError, RecursionError):
        json.loads(last)
        return 0
    os.truncate(path, len(data) - len(last))
    return len(last)


def _end_last_line(path: Path) -> None:
    """A log that an editor has saved still verifies, but a record added to it as it is might not."""
    with path.open("rb+") as stream:
        if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise BadInput(f"{path} was saved as UTF-16, so nothing can be added to it.", "Save it as UTF-8.")
        stream.seek(max(stream.seek(0, os.SEEK_END) - 1, 0))
        if stream.read(1) not in (b"", b"\n"):
            stream.write(b"\n")
