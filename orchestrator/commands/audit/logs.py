"""Finds logs, and the hash on which each run said that it ended."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel

from ....policies.errors import BadInput
from ...runs.store import RunFolder


class _AnyResult(BaseModel):
    audit_head: str | None = None


def find_log(name: str) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
    if name and path.exists():
        return RunFolder(path).audit if path.is_dir() else path
    if path.suffix or len(path.parts) > 1:
        raise BadInput(f"There is no file {name}.", "Give a run's id or the path of its audit.jsonl.")
    return RunFolder.find(name).audit


def find_logs(names: Sequence[str]) -> Iterator[Path]:
    """The named runs and files and every log below the named folders; with no names, all of the user's runs."""
    if not names:
        yield from (run.audit for run in RunFolder.all())
    for name in names:
        log = find_log(name)
        found = [log] if log.exists() else sorted(_logs_below(log.parent))
        if not found:
            raise BadInput(f"There is no {log.name} below {name}.", "Give a folder of runs, or each log's path.")
        yield from found


def _logs_below(folder: Path) -> Iterator[Path]:
    for parent, folders, _ in os.walk(folder):
        if (log := RunFolder(Path(parent)).audit).exists():
            folders.clear()  # a run's own folder holds a copy of the repo, which could plant logs
            yield log


def reported_head(log: Path) -> str | None:
    """From the result that lies beside a log in its run's folder, whichever command wrote it."""
    folder = RunFolder(log.parent)
    return folder.load("result", _AnyResult).audit_head if log == folder.audit and folder.has("result") else None
