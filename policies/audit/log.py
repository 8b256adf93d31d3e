"""Appends records, each holding the hash of the one before."""

import codecs
import os
from datetime import UTC, datetime
from pathlib import Path

from ..errors import BadInput
from ..events import Event
from .reader import records
from .records import GENESIS, VERSION, Record, canonical, digest, payload_path
from .secrets import Redactor

_INLINE_BYTES = 1024


class AuditLog:
    def __init__(self, path: Path, redactor: Redactor) -> None:
        """Start a log, or go on with one after checking its chain."""
        self.path = path
        self._redactor = redactor
        self.count, self.head = 0, GENESIS
        if path.exists():
            for record in records(path):
                self.count, self.head = record.seq, record.hash
            _end_last_line(path)

    def append(self, event: Event) -> Record:
        data = self._redactor.json(event.model_dump(exclude={"kind"}))
        encoded = {name: canonical(value) for name, value in data.items()}
        payloads = {name: self._store(blob) for name, blob in encoded.items() if len(blob) > _INLINE_BYTES}
        body = {
            "version": VERSION,
            "seq": self.count + 1,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "prev": self.head,
            "kind": event.kind,
            "data": {name: value for name, value in data.items() if name not in payloads},
            "payloads": payloads,
        }
        record = Record.model_validate({**body, "hash": digest(canonical(body))})
        with self.path.open("ab") as stream:
            stream.write(canonical({**body, "hash": record.hash}) + b"\n")
            if event.kind in ("decision", "seal"):  # commits and results point at these
                stream.flush()
                os.fsync(stream.fileno())
        self.count, self.head = record.seq, record.hash
        return record

    def _store(self, blob: bytes) -> str:
        content_hash = digest(blob)
        target = payload_path(self.path, content_hash)
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            draft = target.with_suffix(".tmp")
            draft.write_bytes(blob)
            draft.replace(target)
        return content_hash


def _end_last_line(path: Path) -> None:
    """A log that an editor has saved still verifies, but a record added to it as it is might not."""
    with path.open("rb+") as stream:
        if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise BadInput(f"{path} was saved as UTF-16, so nothing can be added to it.", "Save it as UTF-8.")
        stream.seek(max(stream.seek(0, os.SEEK_END) - 1, 0))
        if stream.read(1) not in (b"", b"\n"):
            stream.write(b"\n")
