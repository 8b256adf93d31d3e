"""Notices a mutant that deletes or overwrites the repo's files, after which no other mutant can be judged there."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .suite import Run

_PATHS = {"open": 1, "os.remove": 1, "os.truncate": 1, "shutil.rmtree": 1, "os.rename": 2}  # among their arguments


def report_damage(run: Run, mutant: str) -> None:
    """From now on, in this process, and before the damage is done."""
    stage = f"{run.stage}/"

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _PATHS or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        for name in arguments[: _PATHS[event]]:
            with suppress(Exception):
                path = Path(os.fsdecode(name)).absolute()
                if f"{os.path.normpath(path)}/".startswith(stage) and "__pycache__" not in path.parts:
                    files = path.rglob("*") if event in ("shutil.rmtree", "os.rename") and path.is_dir() else [path]
                    # What the tests have written themselves, they may write again.
                    if any(file.is_file() and file.stat().st_ctime_ns <= run.staged_at for file in files):
                        run.answer.add(kind="damage", id=mutant)

    sys.addaudithook(audit)
