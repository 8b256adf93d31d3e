"""Runs of a base's tests, kept in the cache for later checks. No sandbox is shown their folder."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from ...policies.facts import Fact, SuiteRun
from .. import GUEST
from ..environments.cache import digest
from ..environments.environment import Environment
from ..environments.interpreters import site_folders

WORTHWHILE_SECONDS = 3.0  # a quicker suite gains less than it costs to verify a stored run, or to start a cold one


class _Entry(Fact):
    version: Literal[1] = 1
    run: SuiteRun


class StoredRuns:
    def __init__(self, folder: Path, conditions: Callable[[], object]) -> None:
        """`conditions` gives all that a result depends on, besides the tree and the tests."""
        self._folder = folder
        self._conditions = conditions

    def load(self, tree: str, tests: Sequence[str]) -> SuiteRun | None:
        if not self._folder.is_dir():
            return None
        try:
            run = _Entry.model_validate_json(self._file(tree, tests).read_bytes()).run
        except (OSError, ValueError):
            return None
        return run if run.tree == tree and is_clean(run) else None

    def save(self, tests: Sequence[str], run: SuiteRun) -> None:
        """A run that is not fit to keep removes the one before it. A cache that cannot be written is no error."""
        with suppress(OSError, ValueError):
            if is_clean(run) and run.seconds >= WORTHWHILE_SECONDS:
                self._write(self._file(run.tree, tests), run)
            elif self._folder.is_dir():
                self._file(run.tree, tests).unlink(missing_ok=True)

    def _write(self, file: Path, run: SuiteRun) -> None:
        entry = _Entry(run=run.model_copy(update={"output": ""}))
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(os.urandom(10).hex())  # named as an entry is, so that `prune` finds one that is left
        draft.write_text(entry.model_dump_json(exclude_defaults=True), encoding="utf-8")
        draft.replace(file)

    def _file(self, tree: str, tests: Sequence[str]) -> Path:
        return self._folder / digest(self._key, tree, list(tests))

    @cached_property
    def _key(self) -> str:
        return digest(_Entry.model_fields["version"].default, self._conditions(), guest_code())


def is_clean(run: SuiteRun) -> bool:
    """Complete, believable and free of failures. A failure that would pass today could hide a regression."""
    if run.out_of_time or run.unreported or run.collection_errors or not run.canary_failed:
        return False
    return bool(run.having("passed")) and not run.having("failed") and not run.having("error")


def identity(environment: Environment) -> list[object]:
    """Its packages and its test command. Installing a package by hand changes the date of a folder."""
    fields = asdict(replace(environment, rebuild=None, ship=None, notes=(), set_up_seconds=0))
    return [fields, [folder.stat().st_mtime_ns for folder in site_folders(environment.python)]]


@cache
def guest_code() -> str:
    code = hashlib.sha256()
    for file in sorted(GUEST.rglob("*.py")):
        code.update(file.read_bytes())
    return code.hexdigest()
