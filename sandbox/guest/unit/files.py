"""Finds out which arguments are paths, and moves them under `tmp_path`."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any, Iterator

from .cases import Case, File, calls, rewritten

_FALLBACK_NAME = "notes.txt"


def _is_path(value: Any, looked: list[str]) -> bool:
    if type(value) is not str or not value.strip("/."):
        return False
    return any(path == value or path.startswith(f"{value}/") or path.endswith(f"/{value}") for path in looked)


def path_parameters(case: Case, looked: list[str]) -> Iterator[str]:
    """As "label parameter", for each argument that the file system was asked about."""
    for call in calls(case):
        for name, value in call.args.items():
            if _is_path(value, looked):
                yield f"{call.api.label} {name}"


def relocated(case: Case, looked: list[str]) -> Case | None:
    """None if no argument is among the paths that were looked at."""
    moved: list[str] = []

    def move(value: Any) -> Any:
        if not _is_path(value, looked):
            return value
        moved.append(value)
        name = PurePosixPath(value).name
        is_plain = "." in name and name.replace(".", "").replace("_", "").isalnum()
        return File("str", name if is_plain else _FALLBACK_NAME)

    changed = tuple((number, rewritten(value, move)) for number, value in case) if looked else case
    return changed if moved else None
