"""Writes events to a file as they happen, so that they outlive the process."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, NoReturn

from .request import EVENTS


class Channel:
    def __init__(self, folder: Path) -> None:
        self._path = str(folder / EVENTS)
        self._pid = os.getpid()
        # Held here because tests replace them with mocks.
        self._open, self._write, self._close = os.open, os.write, os.close
        self._getpid, self._exit, self._encode = os.getpid, os._exit, json.JSONEncoder().encode

    def send(self, event: str, **fields: Any) -> None:
        if self._getpid() != self._pid:
            self.leave()  # a test forked, and its child came back into pytest
        data = f"\n{self._encode({'event': event, **fields})}\n".encode()
        # Opened each time because tests close descriptors.
        descriptor = self._open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        try:
            while data:
                data = data[self._write(descriptor, data) :]
        finally:
            self._close(descriptor)

    def leave(self) -> NoReturn:
        """End at once: threads and exit handlers that tests left behind can block for ever."""
        self._exit(0)
