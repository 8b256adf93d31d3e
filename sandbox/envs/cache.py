"""Environments on disk, by a hash of what determines them."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from ..environment import Environment
from . import declared, interpreters, layout
from .project import Project

_FORMAT = 1  # raise it when the same repo would get a different environment
_RECORD = "environment.json"
_BUILD_INPUT = re.compile(
    r"setup\.(py|cfg)|pyproject\.toml|tox\.(ini|toml)|Pipfile|PKG-INFO|MANIFEST\.in|\w*build\w*\.py|VERSION(\.txt)?"
    r"|(.*/)?(CMakeLists\.txt|meson\.build|Cargo\.(toml|lock)|_*(version|about|meta)_*\.py|\w*build\w*\.py)"
    r"|.*\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|rs|f|f90|i|in|po|proto)"
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_FORMAT, *parts], default=str).encode()).hexdigest()[:20]


def python_identity(python: Path, *, with_packages: bool) -> list[object]:
    paths = [python, *(interpreters.site_folders(python) if with_packages else ())]
    return [with_packages, python.resolve(), *((path, path.stat().st_mtime_ns) for path in paths)]


def project_identity(project: Project) -> list[object]:
    """Editing ordinary source or tests leaves this as it is."""
    where = layout.guessed(project)
    fronts = [f"{root}/{name}".removeprefix("./") for root in where.roots for name in where.modules]
    texts = (project.text(f"{front}{end}") for front in fronts for end in (".py", "/__init__.py"))
    return [
        sorted((path, blob) for path, blob in project.blobs.items() if _BUILD_INPUT.fullmatch(path)),
        declared.groups(project),
        where,
        [line for text in texts for line in re.findall(r"(?im)^_*version\w* *[:=].*", text)],
    ]


def load(folder: Path) -> Environment | None:
    """None unless the build was finished and all of it is still there."""
    try:
        record = json.loads((folder / _RECORD).read_text())
        environment = Environment(
            python=Path(record["python"]),
            readable=tuple(map(Path, record["readable"])),
            import_roots=tuple(record["import_roots"]),
            variables=record["variables"],
            built=Path(record["built"]) if record["built"] else None,
            notes=tuple(record["notes"]),
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
    needed = (environment.python, *environment.readable, environment.built or folder)
    return environment if all(path.exists() for path in needed) else None


def publish(folder: Path, environment: Environment) -> None:
    draft = folder / f"{_RECORD}.new"
    draft.write_text(json.dumps(asdict(environment), default=str))
    draft.replace(folder / _RECORD)


def remembered(file: Path, compute: Callable[[], str]) -> str:
    """A digest that is slow to work out."""
    if file.is_file() and re.fullmatch(r"[0-9a-f]{20}", known := file.read_text()):
        return known
    value = compute()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(value)
    return value
