"""The files in a test's temporary folder are state too. The numbers in those that a call reads are varied."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from .state import Place

_MOST_NUMBERS = 8
_MOST_BYTES = 20_000
_NUMBER = re.compile(r"(?<![\w.])\d{1,9}(?![\w.])")
_folders: list[Path] = []


def use_folder(folder: object) -> None:
    """Its name differs from run to run, so files are named by the way from it."""
    _folders[:] = [folder] if isinstance(folder, Path) else []


def named(name: str) -> Path:
    return _folders[0] / name


def places(read: list[str]) -> list[Place]:
    found: list[Place] = []
    for file in map(Path, read):
        with suppress(OSError, ValueError, IndexError):
            name = str(file.relative_to(_folders[0]))
            for number in _NUMBER.finditer(file.read_text() if file.stat().st_size < _MOST_BYTES else ""):
                found.append(Place(name, [["file", [name, *number.span()]]], int(number[0])))
    return found[:_MOST_NUMBERS]
