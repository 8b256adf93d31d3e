"""Reads a log one record at a time, and stops at the first that cannot be trusted."""

import codecs
import io
import json
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..errors import BadInput
from ..events import Event
from .records import GENESIS, VERSION, Record, canonical, digest, payload_path

_LONGEST_LINE = 1 << 20
_BLANKS = " \t\n"
_EVENTS = TypeAdapter[Event](Event)


class Damaged(BadInput):
    def __init__(self, seq: int, problem: str) -> None:
        super().__init__(f"Record {seq} of the audit log {problem}.", "Records before it are intact; get a clean copy.")
        self.seq = seq


def records(path: Path) -> Iterator[Record]:
    head = GENESIS
    for seq, line in _lines(path):
        record = _parse(seq, line)
        if record.seq != seq:
            what = "is missing or out of order" if record.seq > seq else "is a repeat, or out of order"
            raise Damaged(seq, f"{what}: record {record.seq} stands in its place")
        if record.prev != head:
            raise Damaged(seq, "does not follow the one before it: one of the two was rewritten")
        head = record.hash
        yield record


def records_at(path: Path, numbers: Container[int]) -> dict[int, Record]:
    """Picks records out of a log whose chain has been checked, without parsing the rest."""
    return {seq: _parse(seq, line) for seq, line in _lines(path) if seq in numbers}


def event_of(path: Path, record: Record) -> Event:
    """The record's event, with its payloads read back and checked."""
    data = {**record.data, **{name: _payload(path, record.seq, found) for name, found in record.payloads.items()}}
    try:
        return _EVENTS.validate_python({**data, "kind": record.kind})
    except ValidationError as error:
        raise Damaged(record.seq, f"is not a valid {record.kind!r} record") from error


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The hashes cover records, so what a checkout or an editor does to line ends and encodings is no damage."""
    try:
        with path.open("rb") as stream:
            if not stream.seekable():
                raise BadInput(f"{path} is a pipe, and a log is read more than once.", "Save it to a file first.")
            encoding = "utf-16" if stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
            text = io.TextIOWrapper(stream, encoding, errors="replace")
            lines = iter(lambda: text.readline(_LONGEST_LINE), "")
            yield from enumerate((line for line in lines if line.strip(_BLANKS)), start=1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.", "Give a run's id or its audit.jsonl.") from error


def _parse(seq: int, line: str) -> Record:
    try:
        fields = json.loads(line)
        if seq == 1 and _is_newer(fields):
            cause = f"The audit log is in format {fields['version']}; this redfirst reads {VERSION}."
            raise BadInput(cause, "Upgrade redfirst.")
        record = Record.model_validate(fields)
        intact, written = _matches_hash(fields), canonical(fields).decode()
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        cut = line.startswith("{") and not line.endswith("\n")
        raise Damaged(seq, "is cut short" if cut else "is not a record (one JSON object on a line)") from error
    if not intact:
        raise Damaged(seq, "was edited: it does not match its hash")
    # Comparing the text also catches a repeated key, which two readers could take differently.
    if written != line.strip(_BLANKS):
        raise Damaged(seq, "was edited or reformatted: its keys, spacing or escapes are not as they were written")
    return record


def _matches_hash(fields: dict[str, Any]) -> bool:
    return digest(canonical({key: value for key, value in fields.items() if key != "hash"})) == fields.get("hash")


def _is_newer(fields: Any) -> bool:
    """A record whose hash fits this version has only had its number edited."""
    version = fields["version"]
    return type(version) is int and version > VERSION and not _matches_hash({**fields, "version": VERSION})


def _payload(path: Path, seq: int, content_hash: str) -> Any:
    file = payload_path(path, content_hash)
    if not re.fullmatch(r"[0-9a-f]{64}", content_hash) or not file.is_file():
        raise Damaged(seq, "has lost a payload (the `payloads` folder belongs beside the log)")
    try:
        blob = file.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.", "Check its permissions.") from error
    if digest(blob) != content_hash:
        raise Damaged(seq, f"has an edited payload, {file.name}")
    try:
        return json.loads(blob)
    except (ValueError, RecursionError) as error:
        raise Damaged(seq, f"has a payload that is not JSON, {file.name}") from error
