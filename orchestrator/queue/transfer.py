"""Moves a run's folder through Redis. What is there is always what a kill at some record would have left on a disk."""

import hashlib
import re
import secrets
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..runs.store import RunFolder
from .mirrors import RESULT, place, unpacked
from .model import Card
from .store import Pipe, key

_NAMED_BY_CONTENT = re.compile(r"payloads/[0-9a-f]+\.json|work/git/objects/[0-9a-f]{2}/[0-9a-f]+")
_CHECKPOINTS = "checkpoints.sqlite"
_FOLDERS = ("artifacts", "work/notes", "work/steps")
_LOCAL = re.compile(r"lock|audit\.jsonl|checkpoints\.sqlite.*|work/reserve|.*\.(?:lock|tmp)")


@dataclass(frozen=True)
class Delta:
    """What has changed since the last one."""

    revision: str
    lines: list[bytes]
    files: dict[str, bytes]
    gone: set[str]
    digests: dict[str, bytes]
    size: int  # of the whole log
    records: int


class Transfer:
    def __init__(self, folder: RunFolder, revision: str) -> None:
        self._folder, self._revision = folder, revision
        self._digests: dict[str, bytes] = {}
        self._size = self._records = 0

    def fetch(self, redis: Any) -> dict[str, bytes]:
        """Write the log and the files. Gives the state, for `unpack` once there is a workspace to put it in."""
        folder = self._folder
        lines = redis.lrange(key(folder.id, "log"), 0, -1)
        files = _read_hash(redis, key(folder.id, "files"))
        state = _read_hash(redis, key(folder.id, "state"))
        self.unpack(files)
        if lines:
            self._size = folder.audit.write_bytes(b"".join(line + b"\n" for line in lines))
            self._records = len(lines)
        return state

    def unpack(self, files: dict[str, bytes]) -> None:
        for name, packed in files.items():
            target = place(self._folder.path, name)
            data = unpacked(name, packed)
            (target if name.endswith("/") else target.parent).mkdir(parents=True, exist_ok=True)
            if not (name.endswith("/") or target.exists()):
                target.write_bytes(data)
            self._digests[name] = _digest(name, data)

    def pack(self, *, whole: bool = False) -> Delta:
        sent, start, count = ({}, 0, 0) if whole else (self._digests, self._size, self._records)
        digests: dict[str, bytes] = {}
        files: dict[str, bytes] = {}
        for name in self._names():
            if name in sent and _NAMED_BY_CONTENT.fullmatch(name):
                digests[name] = sent[name]
                continue
            with suppress(FileNotFoundError):
                data = self._read(name)
                digests[name] = _digest(name, data)
                if digests[name] != sent.get(name):
                    files[name] = zlib.compress(data)
        tail = b""
        with suppress(FileNotFoundError), self._folder.audit.open("rb") as stream:
            stream.seek(start)
            tail = b"".join(stream.read().rpartition(b"\n")[:2])
        lines = tail.splitlines()
        gone = sent.keys() - digests
        return Delta(secrets.token_hex(8), lines, files, gone, digests, start + len(tail), count + len(lines))

    def send(self, pipe: Pipe, card: Card, delta: Delta) -> dict[str, object]:
        """Within a fenced transaction. Gives the card's new fields. Call `sent` once it has gone through."""
        run_id = card.run_id
        if card.revision != self._revision:  # an answer was lost, or Redis has lost its last writes
            delta = replace(self.pack(whole=True), revision=delta.revision)
            pipe.delete(key(run_id, "log"), key(run_id, "state"))
            if RESULT not in delta.files:
                pipe.hdel(key(run_id, "files"), RESULT)
        if delta.lines:
            pipe.rpush(key(run_id, "log"), *delta.lines)
        for part in ("files", "state"):
            if files := {name: data for name, data in delta.files.items() if _part(name) == part}:
                pipe.hset(key(run_id, part), mapping=files)
            if gone := [name for name in delta.gone if _part(name) == part]:
                pipe.hdel(key(run_id, part), *gone)
        return {"revision": delta.revision, "records": delta.records}

    def sent(self, delta: Delta) -> None:
        self._digests, self._size, self._records = delta.digests, delta.size, delta.records
        self._revision = delta.revision  # last: Ctrl-C before it only makes the next delta a whole one

    def _names(self) -> Iterator[str]:
        """Checkouts, environments and the base commit are made again from the repo."""
        top, work = self._folder.path, self._folder.work
        paths: list[Path] = []
        for pattern in ("*", "payloads/*", "work/*"):
            paths += [path for path in top.glob(pattern) if path.is_file()]
        for folder in _FOLDERS:
            paths += (top / folder).rglob("*")
        for path in paths:
            name = path.relative_to(top).as_posix()
            if not (_LOCAL.fullmatch(name) or path.is_symlink()):
                yield f"{name}/" if path.is_dir() else name
        objects = (f"work/git/objects/{x.parent.name}/{x.name}" for x in work.glob("git/objects/??/*"))
        yield from filter(_NAMED_BY_CONTENT.fullmatch, objects)
        if self._folder.checkpoints.exists():
            yield _CHECKPOINTS

    def _read(self, name: str) -> bytes:
        path = self._folder.path / name
        if name.endswith("/"):
            return b""
        return _last_checkpoint(path) if name == _CHECKPOINTS else path.read_bytes()


def _read_hash(redis: Any, name: str) -> dict[str, bytes]:
    return {field.decode(): value for field, value in redis.hgetall(name).items()}


def _part(name: str) -> str:
    return "state" if name.startswith("work/") or name in (_CHECKPOINTS, "reply.json", "fix.patch") else "files"


def _digest(name: str, data: bytes) -> bytes:
    return b"" if _NAMED_BY_CONTENT.fullmatch(name) else hashlib.sha256(data).digest()


def _last_checkpoint(file: Path) -> bytes:
    """Each checkpoint holds the whole state, so the earlier ones can stay behind."""
    with closing(sqlite3.connect(file, timeout=60)) as source, closing(sqlite3.connect(":memory:")) as copy:
        source.execute("BEGIN")
        tables = source.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
        for table, definition in tables:
            copy.execute(definition)
            last = "SELECT max(checkpoint_id) FROM checkpoints"
            for row in source.execute(f"SELECT * FROM {table} WHERE checkpoint_id = ({last})"):
                copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        copy.commit()
        return copy.serialize() if tables else b""
