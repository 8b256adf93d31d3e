"""Repairing a build that failed, and keeping the recipe that worked."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...policies.errors import BadInput
from . import cache as store
from . import declared, layout
from .amendment import Amendment
from .build_folders import BuildFailed
from .choice import choose_build
from .spec import Build, EnvironmentSpec

AMENDED = "The environment follows a model's recipe"
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "noxfile.py", "Pipfile")


@dataclass(frozen=True, kw_only=True)
class Trouble:
    error: str  # of the automatic recipe
    files: Mapping[str, str]
    pythons: Sequence[str]  # the versions that an amendment may choose
    tried: Sequence[tuple[Amendment, str]]  # each with what went wrong


Repair = Callable[[Trouble], Amendment | None]  # None when it gives up, or its budget is spent


def fulfil(spec: EnvironmentSpec, folder: Path, repair: Repair | None) -> Build:
    """By the saved recipe, else the automatic one, else one that `repair` comes up with."""
    if spec.as_it_is:
        return choose_build(spec, Amendment())
    file = folder / f"{_key(spec)}.json"
    saved = _load(file, spec)
    if saved and saved.changes():
        outcome = _attempt(spec, saved)
        if isinstance(outcome, Build) and not _fault(outcome):
            return _noting(outcome, saved, file)
        spec.progress(f"The recipe in {file} no longer works.")
    outcome = _attempt(spec, Amendment())
    # An empty recipe records that no repair helped an environment that works in part.
    settled = isinstance(outcome, Build) and saved and not saved.changes()
    error = _fault(outcome)
    if repair and error and not settled:
        if repaired := _repaired(spec, error, repair):
            _save(file, repaired[1])
            return _noting(*repaired, file)
        if isinstance(outcome, Build):
            _save(file, Amendment(why="No repair helped."))
    if isinstance(outcome, BuildFailed):
        more = "The model found no repair." if repair else "With --model, redfirst tries to repair the build."
        raise BuildFailed(outcome.cause, f"{outcome.remedy} {more}") from outcome
    return outcome


def _repaired(spec: EnvironmentSpec, error: str, repair: Repair) -> tuple[Build, Amendment] | None:
    project = spec.project
    paths = [*_PACKAGING, *filter(declared.REQUIREMENTS_FILE.fullmatch, project.blobs)]
    files = {path: project.text(path) for path in paths if path in project.blobs}
    pythons = [] if spec.python else spec.source.versions()
    tried: list[tuple[Amendment, str]] = []
    while amendment := repair(Trouble(error=error, files=files, pythons=pythons, tried=tuple(tried))):
        if amendment.changes() in [{}, *(earlier.changes() for earlier, _ in tried)]:
            tried.append((amendment, "This changes nothing, or was tried before."))
            continue
        spec.progress(f"Trying the model's recipe: {json.dumps(amendment.changes())}")
        outcome = _attempt(spec, amendment)
        fault = _fault(outcome)
        if isinstance(outcome, Build) and not fault:
            return outcome, amendment
        tried.append((amendment, fault))
    return None


def _attempt(spec: EnvironmentSpec, amendment: Amendment) -> Build | BuildFailed:
    """An outage, or a full disk, is raised: no recipe mends those."""
    try:
        return choose_build(spec, amendment)
    except BuildFailed as failure:
        return failure
    except BadInput as error:
        if spec.python or not amendment.python:
            raise
        return BuildFailed(error.cause, error.remedy)


def _fault(outcome: Build | BuildFailed) -> str:
    return outcome.cause if isinstance(outcome, BuildFailed) else outcome.environment.fault


def _noting(build: Build, amendment: Amendment, file: Path) -> Build:
    note = f"{AMENDED}, kept in {file}: {json.dumps(amendment.changes())}"
    return replace(build, environment=replace(build.environment, notes=(*build.environment.notes, note)))


def _key(spec: EnvironmentSpec) -> str:
    """A recipe outlasts commits and releases, but not a change in what the project requires."""
    project = spec.project
    requirements = declared.runtime(project), declared.groups(project), project.requires_python
    return store.digest(project.name, project.folder, layout.guessed(project), *requirements, spec.setup)


def _load(file: Path, spec: EnvironmentSpec) -> Amendment | None:
    try:
        return Amendment.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        spec.progress(f"{file} is not a recipe that this version can read, so it is passed over.")
        return None


def _save(file: Path, amendment: Amendment) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(amendment.model_dump_json(indent=2), encoding="utf-8")
    with suppress(FileNotFoundError):
        file.replace(file.with_suffix(".old"))  # the user may have edited it
    draft.replace(file)
