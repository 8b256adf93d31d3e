"""Tells the repo's source from its tests, by the file names that code objects carry."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from types import FrameType


class Files:
    def __init__(self, stage: Path, sources: list[str], test_side: list[str]) -> None:
        self.stage = stage
        self.sources = {str(stage / path): path for path in sources}
        self._tests = {str(stage / path): path for path in test_side}
        self._known: dict[str, tuple[str, str]] = {}

    def place(self, name: str) -> tuple[str, str]:
        """ "source", "tests" or "outside", and the path within the repo."""
        if name not in self._known:
            full = os.path.normpath(self.stage / name)
            side = "source" if full in self.sources else "tests" if full in self._tests else "outside"
            self._known[name] = (side, self.sources.get(full) or self._tests.get(full, ""))
        return self._known[name]

    def side(self, frame: FrameType) -> str:
        return self.place(frame.f_code.co_filename)[0]

    def caller(self, frame: FrameType) -> FrameType | None:
        """The nearest frame of the repo above this one."""
        above = frame.f_back
        while above is not None and self.side(above) == "outside":
            above = above.f_back
        return above

    def roots(self) -> list[str]:
        entries = (os.path.normpath(self.stage / str(entry)) for entry in sys.path)
        return [entry for entry in dict.fromkeys(entries) if f"{entry}/".startswith(f"{self.stage}/")]
