"""Reads a log one record at a time, and stops at the first that cannot be trusted."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..errors import BadInput
from ..events import Event
from .records import GENESIS, VERSION, Record, canonical, digest, payload_path

_LONGEST_LINE = 1 << 20
_EVENTS = TypeAdapter[Event](Event)


class Damaged(BadInput):
    def __init__(self, seq: int, problem: str) -> None:
        super().__init__(f"Record {seq} of the audit log {problem}.", "Records before it are intact; get a clean copy.")
        self.seq = seq


def records(path: Path) -> Iterator[Record]:
    try:
        stream = path.open("rb")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.", "Give a run's id or its audit.jsonl.") from error
    head = GENESIS
    with stream:
        for seq, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), b""), start=1):
            record = _parse(seq, line)
            if record.seq != seq:
                what = "is missing or out of order" if record.seq > seq else "is a repeat, or out of order"
                raise Damaged(seq, f"{what}: record {record.seq} stands in its place")
            if record.prev != head:
                raise Damaged(seq, "does not follow the one before it: one of the two was rewritten")
            head = record.hash
            yield record


def event_of(path: Path, record: Record) -> Event:
    """The record's event, with its payloads read back and checked."""
    data = {**record.data, **{name: _payload(path, record.seq, found) for name, found in record.payloads.items()}}
    try:
        return _EVENTS.validate_python({**data, "kind": record.kind})
    except ValidationError as error:
        raise Damaged(record.seq, f"is not a valid {record.kind!r} record") from error


def _parse(seq: int, line: bytes) -> Record:
    try:
        fields = json.loads(line)
        if type(version := fields["version"]) is int and version > VERSION and seq == 1:
            raise BadInput(f"The audit log is in format {version}; this redfirst reads {VERSION}.", "Upgrade redfirst.")
        record = Record.model_validate(fields)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise Damaged(seq, "is not a record" if line.endswith(b"\n") else "is cut short") from error
    # Comparing bytes also catches a repeated key, which two readers could take differently.
    exact = canonical(fields) == line.rstrip(b"\r\n")
    del fields["hash"]
    if not exact or digest(canonical(fields)) != record.hash:
        raise Damaged(seq, "was edited: it does not match its hash")
    return record


def _payload(path: Path, seq: int, content_hash: str) -> Any:
    file = payload_path(path, content_hash)
    if not re.fullmatch(r"[0-9a-f]{64}", content_hash) or not file.is_file():
        raise Damaged(seq, "has lost a payload (the `payloads` folder belongs beside the log)")
    blob = file.read_bytes()
    if digest(blob) != content_hash:
        raise Damaged(seq, f"has an edited payload, {file.name}")
    try:
        return json.loads(blob)
    except (ValueError, RecursionError) as error:
        raise Damaged(seq, f"has a payload that is not JSON, {file.name}") from error
