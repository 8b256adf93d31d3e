"""Environments on disk, by a hash of what determines them."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from ..files import remove
from . import build_code, declared, interpreters, layout, locks
from .environment import Environment
from .project import Project

_FORMAT = 3  # raise it when the same repo would get a different environment
IDENTITY_FORMAT = 1  # raise it when `project_identity` would give another answer
RECORD = "environment.json"
_RECORD_FORM = TypeAdapter(Environment)
NATIVE = re.compile(r".*\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|pyx|pxd|pxi|rs|f|f90|i)")
_BUILD_INPUT = re.compile(
    r"tox\.(ini|toml)|\.?pytest\.(ini|toml)|Pipfile|PKG-INFO|MANIFEST\.in|VERSION(\.txt)?|.*\.(in|po|proto)"
    r"|(.*/)?(CMakeLists\.txt|meson\.build|Cargo\.(toml|lock))"
)
_VERSION_LINE = re.compile(r"(?im)^_*version\w* *[:=].*")
_DIGEST = re.compile(r"[0-9a-f]{20}")
_OF_ANY_PROJECT = ("setup.py", "setup.cfg", "pyproject.toml", *locks.NAMES)  # a sibling's count too


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_FORMAT, *parts], default=str).encode()).hexdigest()[:20]


def python_identity(python: Path, *, with_packages: bool) -> list[object]:
    paths = [python]
    if with_packages:
        paths += interpreters.site_folders(python)
    changed = [(path, path.stat().st_mtime_ns) for path in paths]
    return [with_packages, python.resolve(), *changed]


def project_identity(project: Project) -> list[object]:
    """Editing ordinary source or tests leaves this as it is."""
    where = layout.guessed(project)
    inputs = [(path, blob) for path, blob in project.blobs.items() if _BUILD_INPUT.fullmatch(path)]
    return [
        project.folder,
        [*sorted(inputs), *build_code.outlines(project)],
        sorted(
            (path, blob)
            for path, blob in project.repo.blobs.items()
            if NATIVE.fullmatch(path) or path.rpartition("/")[2] in _OF_ANY_PROJECT
        ),
        declared.groups(project),
        where,
        _version_lines(project, where),
    ]


def _version_lines(project: Project, where: layout.Layout) -> list[str]:
    lines: list[str] = []
    for root in where.roots:
        for name in where.modules:
            module = f"{root}/{name}".removeprefix("./")
            for path in (f"{module}.py", f"{module}/__init__.py"):
                lines += _VERSION_LINE.findall(project.text(path))
    return lines


def scripts_identity(project: Project, commands: Sequence[str]) -> list[tuple[str, str]]:
    """The files that the commands name."""
    words = set(re.findall(r"[\w./+-]+", "\n".join(commands)))
    if "make" in words:
        words.add("Makefile")
    paths = {project.in_repo(word) for word in words}
    return sorted((path, project.repo.blobs[path]) for path in paths & project.repo.blobs.keys())


def once(folder: Path, progress: Callable[[str], None], build: Callable[[], Environment]) -> Environment:
    """A virtual environment cannot be moved, so it is built in place, under a lock, and its record is written last."""
    if environment := load(folder):
        return environment
    from filelock import FileLock, Timeout

    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress("Waiting for another run that builds the same environment")
        lock.acquire()
    try:
        return load(folder) or _build(folder, build)
    finally:
        lock.release()


def _build(folder: Path, build: Callable[[], Environment]) -> Environment:
    remove(folder, strict=True)
    folder.mkdir()
    try:
        environment = build()
    except BaseException:
        remove(folder, strict=True)
        raise
    publish(folder, environment)
    return environment


def load(folder: Path) -> Environment | None:
    """None unless the build was finished and all of it is still there."""
    try:
        environment = _RECORD_FORM.validate_python(json.loads((folder / RECORD).read_text()))
    except (OSError, ValueError):
        return None
    # The Python may lie in an image, or be a link to one that does.
    has_python = os.path.lexists(environment.python) or not environment.python.is_relative_to(folder)
    needed = (*environment.readable, environment.built or folder)
    return environment if has_python and all(path.exists() for path in needed) else None


def publish(folder: Path, environment: Environment) -> None:
    draft = folder / f"{RECORD}.new"
    draft.write_text(json.dumps(asdict(replace(environment, rebuild=None, ship=None)), default=str))
    draft.replace(folder / RECORD)


def remembered(file: Path, compute: Callable[[], str]) -> str:
    """A digest that is slow to work out."""
    if file.is_file():
        known = file.read_text()
        if _DIGEST.fullmatch(known):
            return known
    value = compute()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(value)
    return value
