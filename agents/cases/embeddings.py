"""Sentence embeddings of unit length, kept on disk so that a library is encoded once. Cache format version 1."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .hub import heavy, pretrained

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

    Vectors = NDArray[float32]

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder:
    def __init__(self, cache_folder: Path, name: str = ENCODER) -> None:
        self.name = name
        self._file = cache_folder / "embeddings-1.sqlite"

    def __call__(self, texts: Sequence[str], *, keep: bool = True) -> Vectors:
        numpy = heavy("numpy")
        texts = [text.encode(errors="replace").decode() for text in texts]
        keys = [hashlib.sha256(f"{self.name}\0{text}".encode()).digest()[:16] for text in texts]
        known = self._recall(keys) if keep else {}
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            vectors = _model(self.name).encode(list(missing.values()), normalize_embeddings=True)
            fresh = {key: vector.astype("float32").tobytes() for key, vector in zip(missing, vectors, strict=True)}
            known |= fresh
            if keep:
                self._keep(fresh)
        return numpy.array([numpy.frombuffer(known[key], "float32") for key in keys], "float32")

    # The cache only saves time, so one that is damaged or cannot be written is no error.
    def _recall(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        with suppress(sqlite3.Error, OSError), closing(self._open()) as store:
            rows = (store.execute("SELECT key, vector FROM vectors WHERE key = ?", (key,)).fetchone() for key in keys)
            return dict(filter(None, rows))
        return {}

    def _keep(self, vectors: dict[bytes, bytes]) -> None:
        with suppress(sqlite3.Error, OSError), closing(self._open()) as store, store:
            store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", vectors.items())

    def _open(self) -> sqlite3.Connection:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        store = sqlite3.connect(self._file, timeout=30)
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return store


@cache
def _model(name: str) -> Any:
    return pretrained(heavy("sentence_transformers").SentenceTransformer, name)
