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
        self._open = os.open
        self._write = os.write
        self._close = os.close
        self._getpid = os.getpid
        self._exit = os._exit
        self._encode = json.JSONEncoder().encode

    def send(self, event: str, **fields: Any) -> None:
        if self._getpid() != self._pid:
            self.leave()  # a test forked, and its child came back into pytest
        line = self._encode({"event": event, **fields})
        data = f"\n{line}\n".encode()
        # Opened each time because tests close descriptors.
        descriptor = self._open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        try:
            while data:
                written = self._write(descriptor, data)
                data = data[written:]
        finally:
            self._close(descriptor)

    def leave(self) -> NoReturn:
        """End at once: threads and exit handlers that tests left behind can block for ever."""
        self._exit(0)
