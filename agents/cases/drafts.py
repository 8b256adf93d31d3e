"""Written cases wait beside the library until a person accepts or rejects them. Format version 1."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import Literal

from filelock import FileLock

from ...policies.errors import BadInput
from ...policies.facts import Fact
from ...policies.text import suggestion
from .formats.save import save
from .library import Library
from .schema import Case

_PROVENANCE = ("examples", "written_by")


class _Stored(Fact):
    version: Literal[1] = 1
    waiting: list[Case] = []
    rejected: list[Case] = []


class Drafts:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._file = library.path / "drafts.json"

    def waiting(self) -> list[Case]:
        return self._read().waiting

    def rejected(self) -> list[Case]:
        return self._read().rejected

    def find(self, name: str) -> Case:
        """A draft, or else a case of the library."""
        cases = {case.id: case for case in (*self._library.cases(), *self.waiting())}
        if name not in cases:
            remedy = "`redfirst cases review` lists the drafts, and `redfirst cases export` the library."
            raise BadInput(f"There is no case `{name}` in {self._library.path}.", remedy)
        return cases[name]

    def named(self, names: Sequence[str]) -> list[Case]:
        waiting = {case.id: case for case in self.waiting()}
        for name in names:
            if name in waiting:
                continue
            few = 0 < len(waiting) <= 10
            remedy = suggestion(name, waiting) if few else "`redfirst cases review` lists those that wait."
            raise BadInput(f"There is no draft `{name}`.", remedy)
        return [waiting[name] for name in dict.fromkeys(names)]

    def add(self, cases: Sequence[Case]) -> None:
        """Writing a draft again does not undo a person's edits to it, or their decision."""
        with self._changing() as stored:
            known = {case.id for case in (*stored.waiting, *stored.rejected, *self._library.cases())}
            stored.waiting.extend(case for case in cases if case.id not in known)

    def edit(self, name: str, edited: Case) -> Case:
        """The flags were about the old text, so they go."""
        with self._changing() as stored:
            [old] = self.named([name])
            kept = {key: old.metadata[key] for key in _PROVENANCE if key in old.metadata}
            metadata = {**edited.metadata, **kept, "edited": True}
            metadata.pop("flags", None)
            new = edited.model_copy(update={"id": name, "status": old.status, "metadata": metadata})
            for index, case in enumerate(stored.waiting):
                if case.id == name:
                    stored.waiting[index] = new
        return new

    def accept(self, names: Sequence[str]) -> dict[str, str]:
        """Gives each draft's id in the library: another's, if that case already said the same."""
        with self._changing() as stored:
            chosen = self.named(names)
            # The library comes first: after a crash between the two, accepting again adds nothing.
            added = self._library.add(case.model_copy(update={"status": "approved"}) for case in chosen)
            stored.waiting[:] = [case for case in stored.waiting if case.id not in names]
        return dict(zip((case.id for case in chosen), added.ids, strict=True))

    def reject(self, names: Sequence[str]) -> None:
        with self._changing() as stored:
            stored.rejected.extend(self.named(names))
            stored.waiting[:] = [case for case in stored.waiting if case.id not in names]

    def uncovered(self) -> list[str]:
        """Requirements whose every case was rejected."""
        stored = self._read()
        covered = {case.requirement for case in (*self._library.cases(), *stored.waiting)}
        return list(dict.fromkeys(case.requirement for case in stored.rejected if case.requirement not in covered))

    @contextmanager
    def _changing(self) -> Generator[_Stored]:
        self._library.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self._library.path / ".drafts.lock"):
            stored = self._read()
            yield stored
            save(self._file, stored.model_dump_json(indent=1).encode())

    def _read(self) -> _Stored:
        if not self._file.exists():
            return _Stored()
        try:
            return _Stored.model_validate_json(self._file.read_bytes())
        except ValueError as error:
            remedy = "Upgrade redfirst, or mend the file, or move it away."
            raise BadInput(f"{self._file} is damaged, or from a newer redfirst.", remedy) from error
