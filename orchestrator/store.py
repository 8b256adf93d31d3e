"""A run's folder."""

import re
import secrets
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ..policies.errors import BadInput, DependencyFailed
from . import folders

T = TypeVar("T", bound=BaseModel)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls) -> Self:
        path = folders.runs() / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.mkdir(mode=0o700)
        except OSError as error:
            remedy = "Set REDFIRST_HOME to a folder that you can write to."
            raise DependencyFailed(f"Cannot create {path}: {error.strerror}.", remedy) from error
        return cls(path)

    @classmethod
    def find(cls, name: str) -> Self:
        """By its id, or by a start or end of it that only one run has."""
        plausible = re.fullmatch(r"[0-9a-f-]{4,}", name)
        found = [run for run in cls.all() if plausible and (run.id.startswith(name) or run.id.endswith(name))]
        if len(found) > 1:
            raise BadInput(f"{len(found)} runs match {name!r}.", "Give the whole id.")
        if not found:
            raise BadInput(f"There is no run {name!r} in {folders.runs()}.", "Use the id that the run printed.")
        return found[0]

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(log.parent) for log in sorted(folders.runs().glob("*/audit.jsonl"))]

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def audit(self) -> Path:
        return self.path / "audit.jsonl"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints.sqlite"

    @property
    def patch(self) -> Path:
        return self.path / "fix.patch"

    @property
    def work(self) -> Path:
        """What can be deleted once the run has ended."""
        return self.path / "work"

    def has(self, name: str) -> bool:
        return (self.path / f"{name}.json").exists()

    def save(self, name: str, value: BaseModel) -> None:
        target = self.path / f"{name}.json"
        draft = target.with_suffix(".tmp")
        draft.write_text(value.model_dump_json(), encoding="utf-8")
        draft.replace(target)

    def load(self, name: str, kind: type[T]) -> T:
        target = self.path / f"{name}.json"
        try:
            return kind.model_validate_json(target.read_bytes())
        except (OSError, ValidationError) as error:
            remedy = "It is damaged, or from a newer redfirst. Upgrade, or start the run again."
            raise BadInput(f"Cannot read {target}.", remedy) from error

    @contextmanager
    def lease(self) -> Generator[None]:
        """LangGraph would let two processes go on with one run."""
        lock = FileLock(self.path / "lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise BadInput(f"Run {self.id} is still running.", "Wait for it, or stop it with Ctrl-C.") from error
        try:
            yield
        finally:
            lock.release()
