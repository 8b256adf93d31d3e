"""Notices a mutant that deletes or overwrites the repo's files, after which no other mutant can be judged there."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable

from .audits import listen
from .suite import Run

# For each audit event, how many of its first arguments are paths.
_PATHS = {"open": 1, "os.remove": 1, "os.truncate": 1, "shutil.rmtree": 1, "os.rename": 2}


def report_damage(run: Run, mutant: str) -> None:
    """From now on, this process reports damage just before it is done."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        for name in arguments[: _PATHS[event]]:
            with suppress(Exception):
                if _damages_repo(run, event, Path(os.fsdecode(name)).absolute()):
                    run.answer.add(kind="damage", id=mutant)

    listen(_PATHS, audit)


def _damages_repo(run: Run, event: str, path: Path) -> bool:
    if not f"{os.path.normpath(path)}/".startswith(f"{run.stage}/") or "__pycache__" in path.parts:
        return False
    files: Iterable[Path] = [path]
    if event in ("shutil.rmtree", "os.rename") and path.is_dir():
        files = path.rglob("*")
    # What the tests have written themselves, they may write again.
    return any(file.is_file() and file.stat().st_ctime_ns <= run.staged_at for file in files)
