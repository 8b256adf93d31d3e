"""The files in which mutants' verdicts are kept for later runs. No sandbox is shown their folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..environments.cache import digest
from ..git.repository import Repository
from .stored import guest_code


class StoredVerdicts:
    def __init__(self, folder: Path, repo: str, conditions: Callable[[], object]) -> None:
        """`conditions` gives all that a verdict depends on, besides the tree."""
        self._repo = repo
        self._folder = folder
        self._conditions = conditions

    @cached_property
    def repository(self) -> Repository:
        return Repository(Path(self._repo))

    def load(self, name: object) -> bytes:
        try:
            return self._file(name).read_bytes()
        except OSError:
            return b""

    def save(self, name: object, data: bytes) -> None:
        """A cache that cannot be written is no error."""
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = self._folder / os.urandom(10).hex()  # named as an entry is, so that `prune` finds one that is left
            draft.write_bytes(data)
            draft.replace(self._file(name))

    def _file(self, name: object) -> Path:
        return self._folder / digest(self._key, name)

    @cached_property
    def _key(self) -> str:
        return digest(self._repo, self._conditions(), guest_code())
