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
        """The side ("source", "tests" or "outside"), and the path within the repo."""
        if name not in self._known:
            full = os.path.normpath(self.stage / name)
            if full in self.sources:
                self._known[name] = ("source", self.sources[full])
            elif full in self._tests:
                self._known[name] = ("tests", self._tests[full])
            else:
                self._known[name] = ("outside", "")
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
        """The repo's folders on `sys.path`."""
        roots: list[str] = []
        for entry in sys.path:
            folder = os.path.normpath(self.stage / str(entry))
            if folder not in roots and f"{folder}/".startswith(f"{self.stage}/"):
                roots.append(folder)
        return roots
