"""A team's cases on disk: a folder with one JSON Lines file, which is only ever replaced whole."""

import hashlib
import json
from collections.abc import Container, Iterable
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ...policies.errors import BadInput, DependencyFailed
from ...policies.facts import Fact
from ...policies.text import explain
from .duplicates import likeness
from .formats.save import save
from .schema import Case

VERSION = 1
_WAIT_SECONDS = 120
_ABOUT = {"priority", "labels", "status", "requirement", "metadata"}


class Added(Fact):
    """What became of the cases that were given. Each is added, updated or a duplicate."""

    ids: tuple[str, ...] = ()  # of each case given, in order, as the library now knows it
    added: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()  # their earlier versions are in replaced.jsonl
    duplicates: dict[int, str] = {}  # position among those given -> the case that already said the same
    renamed: dict[str, str] = {}  # id in the library -> the id that it came with, which another case had
    total: int = 0


class _Manifest(BaseModel):
    version: int


class Library:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "library.json"
        self._cases = path / "cases.jsonl"
        self._replaced = path / "replaced.jsonl"

    def cases(self) -> list[Case]:
        self._check()
        if not self._cases.exists():
            return []
        cases: list[Case] = []
        for number, line in enumerate(self._cases.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n"), start=1):
            try:
                if line.strip():
                    cases.append(Case.model_validate_json(line))
            except ValidationError as error:
                cause = f"Line {number} of {self._cases} is not a case: {explain(error)}."
                raise BadInput(cause, "Mend or remove that line, or name another folder with --library.") from error
        return cases

    def preview(self, cases: Iterable[Case]) -> Added:
        """What `add` would do."""
        return _merge(self.cases(), cases)[0]

    def add(self, cases: Iterable[Case]) -> Added:
        """Adds all of them or, on any failure, none."""
        given = list(cases)
        if not given:
            return self.preview(())
        self._check()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.path / ".lock", timeout=_WAIT_SECONDS):
                return self._add(given)
        except Timeout as error:
            raise DependencyFailed(f"Another command is still writing to {self.path}.", "Try again.") from error

    def _add(self, given: list[Case]) -> Added:
        kept = self.cases()
        added, merged = _merge(kept, given)
        if not added.added and not added.updated:
            return added
        lines = _lines(merged)
        updated = set(added.updated)
        if not self._manifest.exists():
            save(self._manifest, json.dumps({"version": VERSION}).encode() + b"\n")
        if updated:  # first, so that no crash can lose an earlier version
            earlier = self._replaced.read_bytes() if self._replaced.exists() else b""
            save(self._replaced, earlier + _lines(case for case in kept if case.id in updated))
        save(self._cases, lines)
        return added

    def _check(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            cause = f"A library is a folder, and {self.path} is a file."
            raise BadInput(cause, "Name a folder with --library, and fill it with `redfirst cases import FILE`.")
        if not self._manifest.exists():
            return
        try:
            version = _Manifest.model_validate_json(self._manifest.read_bytes()).version
        except ValidationError as error:
            cause = f"{self._manifest} does not describe a library of cases: {explain(error)}."
            raise BadInput(cause, "Restore that file, or name another folder with --library.") from error
        if version > VERSION:
            cause = f"The library {self.path} has format {version}, and this redfirst reads up to {VERSION}."
            raise BadInput(cause, "Upgrade redfirst.")


def fingerprint(case: Case) -> str:
    """Equal for duplicates. Spacing does not count, nor does letter case outside a step's data."""
    texts = [text.casefold() for text in (case.module, case.summary, case.description, case.preconditions)]
    texts += (text for step in case.steps for text in (step.action.casefold(), step.data, step.expected.casefold()))
    return hashlib.sha256(json.dumps([text.split() for text in texts]).encode()).hexdigest()


def _merge(kept: list[Case], given: Iterable[Case]) -> tuple[Added, list[Case]]:
    merged = list(kept)
    places = {case.id: at for at, case in enumerate(kept)}
    id_by_fingerprint = {fingerprint(case): case.id for case in kept}
    ids: list[str] = []
    added: list[str] = []
    updated: list[str] = []
    duplicates: dict[int, str] = {}
    renamed: dict[str, str] = {}
    met: set[str] = set()  # two cases that come together under one id are not versions of each other
    for position, case in enumerate(given):
        mark = fingerprint(case)
        old = merged[places[case.id]] if case.id and case.id in places and case.id not in met else None
        if not case.id and mark in id_by_fingerprint and id_by_fingerprint[mark] not in met:
            old = merged[places[id_by_fingerprint[mark]]]
            case = old.model_copy(update=case.model_dump(include=_ABOUT))
        if old and (fingerprint(old) == mark or (mark not in id_by_fingerprint and _is_revision(old, case))):
            name = case.id
            case = _laid_over(old, case)
            if case == old:
                duplicates[position] = name
            else:
                id_by_fingerprint.pop(fingerprint(old), None)
                merged[places[name]] = case
                id_by_fingerprint[fingerprint(case)] = name
                updated.append(name)
        elif mark in id_by_fingerprint:
            name = duplicates[position] = id_by_fingerprint[mark]
        else:
            name = _unused_id(case.id or f"RF-{mark[:8]}", places)
            if case.id and name != case.id:
                renamed[name] = case.id
            places[name] = len(merged)
            id_by_fingerprint[mark] = name
            merged.append(case.model_copy(update={"id": name}))
            added.append(name)
        met.add(name)
        ids.append(name)
    told = {"ids": ids, "added": added, "updated": updated, "duplicates": duplicates, "renamed": renamed}
    return Added.model_validate({**told, "total": len(merged)}), merged


def _unused_id(stem: str, taken: Container[str]) -> str:
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}~{number}"
    return name


def _laid_over(old: Case, new: Case) -> Case:
    """Many exports leave fields out, steps above all, so an empty one erases nothing."""
    kept = {name: getattr(old, name) for name, value in new if not value}
    return new.model_copy(update={**kept, "metadata": old.metadata | new.metadata})


def _is_revision(old: Case, new: Case) -> bool:
    """Unrelated files use the same ids, above all 1, 2, 3, so an equal id alone replaces nothing."""
    same_summary = old.summary.casefold() == new.summary.casefold()
    if new.id.isdigit():
        return same_summary and old.module == new.module
    if same_summary and (old.module == new.module or not (old.module and new.module and new.body)):
        return True
    return bool(old.body and old.body == new.body) or likeness(old.text, new.text) >= 0.5


def _lines(cases: Iterable[Case]) -> bytes:
    return "".join(f"{case.model_dump_json()}\n" for case in cases).encode()
