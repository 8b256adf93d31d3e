"""Spares repeated runs the work of compiling.

Bytecode that a run wrote is never kept, since code from one tree could forge it for the next. It only tells which
files are in use. Those are compiled apart, and served again only beside the very bytes they were compiled from.
"""

import hashlib
import os
import re
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ...files import read_untrusted
from ...guest.request import Compilation
from ..stage import Stage
from .stored_bytecode import StoredBytecode

_CACHED = re.compile(r"(?P<folder>(?:.*/)?)__pycache__/(?P<stem>[^./]+)\.(?P<tag>[\w.-]+)\.pyc")
_WORTHWHILE_BYTES = 100_000  # less than this compiles faster than another process starts
_REWRITING_COST = 5  # pytest's rewriting of asserts, against plain compiling
_LARGEST_FILE = 32_000_000
_MOST_KEPT = 256_000_000


class _Version(NamedTuple):
    bytecode: str
    source: str
    tag: str
    digest: bytes


class Bytecode:
    def __init__(
        self,
        stage: Stage,
        scratch: Path,
        compile_apart: Callable[[list[Compilation]], object],
        stored: StoredBytecode | None = None,
    ) -> None:
        self._stage = stage
        self._scratch = scratch
        self._compile_apart = compile_apart
        self._stored = stored
        self._used = set(stored.paths() if stored else ())
        self._seen: set[_Version] = set()
        self._kept: dict[_Version, bytes] = {}  # empty for a file that did not compile cleanly

    def notice(self, litter: Iterable[str]) -> None:
        """Learn from what the last run left, while the stage still holds its tree."""
        used = {path for path in litter if _CACHED.fullmatch(path)}
        self._used |= used
        self._seen.update(self._versions(used))

    def lay(self) -> None:
        versions = self._versions(self._used)
        lacking = {key: source for key, source in versions.items() if key not in self._kept}
        earlier = self._load(lacking)
        # Only what has run before in this form: most edited files never come again.
        due = {key: source for key, source in lacking.items() if key in self._seen or key in earlier}
        cost = 0
        for key, source in due.items():
            weight = _REWRITING_COST if "pytest" in key.tag else 1
            cost += len(source) * weight
        if cost >= _WORTHWHILE_BYTES:
            self._compile(due, earlier)
            self._save(due.keys() - earlier.keys(), versions)
        for key in versions:
            if data := self._kept.get(key):
                if data[4:16] == bytes(12):
                    about = (self._stage.folder / key.source).stat()
                    data = data[:8] + struct.pack("<II", int(about.st_mtime) % 2**32, about.st_size) + data[16:]
                self._stage.add(key.bytecode, data)

    def _load(self, keys: Iterable[_Version]) -> dict[_Version, bytes]:
        found: dict[_Version, bytes] = {}
        for key in keys:
            if self._stored and (data := self._stored.load(key.bytecode, key.digest)):
                found[key] = data
        return found

    def _save(self, compiled: set[_Version], in_use: Iterable[_Version]) -> None:
        if not self._stored or not compiled:
            return
        for key in compiled:
            if data := self._kept[key]:
                self._stored.save(key.bytecode, key.digest, data)
        self._stored.save_paths(key.bytecode for key in in_use)

    def _versions(self, paths: Iterable[str]) -> dict[_Version, bytes]:
        versions: dict[_Version, bytes] = {}
        for match in filter(None, map(_CACHED.fullmatch, paths)):
            path = f"{match['folder']}{match['stem']}.py"
            file = self._stage.folder / path
            source = read_untrusted(file, _LARGEST_FILE) if os.path.realpath(file) == str(file) else b""
            if 0 < len(source) < _LARGEST_FILE:
                versions[_Version(match[0], path, match["tag"], hashlib.sha256(source).digest())] = source
        return versions

    def _compile(self, due: dict[_Version, bytes], earlier: dict[_Version, bytes]) -> None:
        jobs: dict[_Version, Compilation] = {}
        for number, (key, source) in enumerate(due.items()):
            copy = self._scratch / f"{number}.source"
            copy.write_bytes(earlier.get(key, source))
            path = str(self._stage.folder / key.source)
            jobs[key] = Compilation(
                copy=str(copy), path=path, tag=key.tag, output=f"{copy}.out", is_compiled=key in earlier
            )
        self._compile_apart(list(jobs.values()))
        if sum(map(len, self._kept.values())) > _MOST_KEPT:
            self._kept.clear()
        for key, job in jobs.items():
            self._kept[key] = read_untrusted(Path(job["output"]), _MOST_KEPT)
