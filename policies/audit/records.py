"""The format of one line of the log, version 1."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

VERSION = 1
GENESIS = "0" * 64
RUN_TRAILER = "Redfirst-Run"
RECORD_TRAILER = "Redfirst-Record"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    version: Literal[1]
    seq: int
    time: str
    prev: str
    kind: str
    data: dict[str, Any]
    payloads: dict[str, str]  # fields too large for the line: the hash of each one's JSON
    hash: str


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode("ascii")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def payload_path(log: Path, content_hash: str) -> Path:
    return log.parent / "payloads" / f"{content_hash}.json"
