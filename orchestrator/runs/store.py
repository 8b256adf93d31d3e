"""A run's folder."""

import os
import re
import secrets
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from ...policies.errors import BadInput, DependencyFailed
from .. import folders
from . import ages, locks

T = TypeVar("T", bound=BaseModel)
_RESERVE_BYTES = 512 * 1024
_SET_UP_TIME = timedelta(hours=1)
TRASH = "pruned"


def new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class StillRunning(BadInput):
    pass


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, at: Path | None = None) -> Self:
        """`at` is for a run whose id was chosen beforehand."""
        path = at or folders.runs() / new_id()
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
        named = (run for run in cls.every() if plausible and (run.id.startswith(name) or run.id.endswith(name)))
        found = [run for run in named if run.begun]
        if len(found) > 1:
            raise BadInput(f"{len(found)} runs match {name!r}.", "Give the whole id.")
        if not found:
            raise BadInput(f"There is no run {name!r} in {folders.runs()}.", "`redfirst runs` lists them.")
        return found[0]

    @classmethod
    def all(cls) -> list[Self]:
        """Those that have a log."""
        return [cls(log.parent) for log in sorted(folders.runs().glob("*/audit.jsonl"))]

    @classmethod
    def every(cls) -> list[Self]:
        """Also those that were cut off before their first record."""
        paths = sorted(folders.runs().glob("*-*-*"))
        return [cls(path) for path in paths if re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]+", path.name) and path.is_dir()]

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
    def delivered_patch(self) -> Path:
        """The work on the run's branch."""
        return self.path / "delivered.patch"

    @property
    def work(self) -> Path:
        """What can be deleted once the run has ended."""
        return self.path / "work"

    @property
    def trash(self) -> Path:
        """Where `work` goes in one move, so that half a workspace is never taken for a whole one."""
        return self.path / TRASH

    @property
    def begun(self) -> bool:
        return self.has("order") or self.audit.exists()

    @property
    def can_go_on(self) -> bool:
        return self.has("order") and self.work.exists()

    @property
    def never_began(self) -> bool:
        """It holds no run, and is too old to be one that is being set up."""
        made = ages.moment(ages.of_id(self.id))
        return not self.begun and made is not None and made < datetime.now(UTC) - _SET_UP_TIME

    @property
    def live(self) -> bool:
        return locks.is_held(self.path / "lock")

    def has(self, name: str) -> bool:
        return (self.path / f"{name}.json").exists()

    def save(self, name: str, value: BaseModel) -> None:
        self.write(self.path / f"{name}.json", value.model_dump_json().encode())

    def forget(self, name: str) -> None:
        (self.path / f"{name}.json").unlink(missing_ok=True)

    def load(self, name: str, kind: type[T]) -> T:
        target = self.path / f"{name}.json"
        try:
            return kind.model_validate_json(target.read_bytes())
        except (OSError, ValidationError) as error:
            remedy = "It is damaged, or from a newer redfirst. Upgrade, or start the run again."
            raise BadInput(f"Cannot read {target}.", remedy) from error

    def write(self, target: Path, data: bytes) -> None:
        """All or nothing. On a full disk the reserve takes it, and the run then stops."""
        draft = target.with_suffix(".tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        except OSError:
            self.free_reserve()
            with suppress(OSError):
                draft.write_bytes(data)
                draft.replace(target)
            raise

    def reserve(self) -> None:
        """Set room aside for an answer that was paid for, and for the seal. Zeros might be compressed away."""
        (self.work / "reserve").write_bytes(os.urandom(_RESERVE_BYTES))

    def free_reserve(self) -> None:
        with suppress(OSError):
            (self.work / "reserve").unlink()

    @contextmanager
    def lease(self) -> Generator[None]:
        """LangGraph would let two processes go on with one run. It also keeps `prune` away from the run's files."""
        with locks.attempt(self.path / "lock", seconds=1) as held:
            if not held:
                raise StillRunning(f"Run {self.id} is still running.", "Wait for it, or stop it with Ctrl-C.")
            with locks.using_cache(self.id):
                yield
