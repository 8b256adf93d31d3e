"""An answer to the host, as lines of JSON. All processes add to it, and each can read what the others have learnt."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from .forks import write_all

_encode = json.JSONEncoder().encode  # held here because tests replace `json.dumps` with mocks


class AnswerFile:
    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o644)
        self._read_up_to = 0

    def add(self, **message: Any) -> None:
        write_all(self._descriptor, f"{_encode(message)}\n".encode())

    def read_new(self) -> list[dict[str, Any]]:
        size = os.fstat(self._descriptor).st_size
        data = os.pread(self._descriptor, size - self._read_up_to, self._read_up_to)
        whole_lines = data[: data.rfind(b"\n") + 1]
        self._read_up_to += len(whole_lines)
        return [json.loads(line) for line in whole_lines.splitlines()]
