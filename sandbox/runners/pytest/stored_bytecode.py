"""Bytecode that was compiled apart, kept in the cache for later runs. It holds one version of each file."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_LISTING = "paths"
_SEAL_BYTES = 32


class StoredBytecode:
    def __init__(self, folder: Path) -> None:
        """The folder belongs to one environment, whose compiler is trusted for no other."""
        self._folder = folder

    def paths(self) -> list[str]:
        """Of the bytecode files that earlier runs used, within the stage."""
        return os.fsdecode(self._read(_LISTING)).splitlines()

    def save_paths(self, paths: Iterable[str]) -> None:
        self._write(_LISTING, os.fsencode("\n".join(sorted(paths))))

    def load(self, path: str, source_digest: bytes) -> bytes:
        """Empty unless it is whole, and was compiled from the same source."""
        entry = self._read(_name(path))
        bytecode = entry[_SEAL_BYTES:]
        return bytecode if entry[:_SEAL_BYTES] == _seal(source_digest, bytecode) else b""

    def save(self, path: str, source_digest: bytes, bytecode: bytes) -> None:
        self._write(_name(path), _seal(source_digest, bytecode) + bytecode)

    def _read(self, name: str) -> bytes:
        try:
            return (self._folder / name).read_bytes()
        except OSError:
            return b""

    def _write(self, name: str, data: bytes) -> None:
        """A cache that cannot be written is no error."""
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = self._folder / f"{os.urandom(8).hex()}.new"
            draft.write_bytes(data)
            draft.replace(self._folder / name)


def _name(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


def _seal(source_digest: bytes, bytecode: bytes) -> bytes:
    return hashlib.sha256(source_digest + bytecode).digest()
