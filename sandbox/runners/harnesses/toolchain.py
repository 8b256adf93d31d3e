"""The machine's Node.js, Java and Maven, as a sandbox must be told of them."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ....policies.errors import DependencyFailed
from ...files import exposes_secrets

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SOURCES = {"node": "Node.js", "npm": "npm", "java": "a JDK", "mvn": "Maven", "corepack": "corepack"}


@dataclass(frozen=True)
class Toolchain:
    """With no fields set, it is whatever a Docker image has on its PATH."""

    readable: tuple[Path, ...] = ()
    variables: dict[str, str] = field(default_factory=dict[str, str])
    identity: tuple[object, ...] = ()


def on_this_machine(needed: Sequence[str], useful: Sequence[str] = ()) -> Toolchain:
    programs: dict[str, Path] = {}
    for name in (*needed, *useful):
        if program := _find(name):
            programs[name] = program
    for name in needed:
        if name not in programs:
            raise missing(name, "is not on the PATH")
    bins = [program.parent for program in programs.values()]
    homes: list[Path] = []
    for program in programs.values():
        homes += _homes(program)
    variables = {"PATH": os.pathsep.join(dict.fromkeys([*map(str, bins), *_SYSTEM_PATH]))}
    if "java" in programs:
        # Distributions link a JDK's and Maven's own configuration into /etc. Maven's settings can hold passwords.
        homes += [*Path("/etc").glob("java*"), Path("/etc/maven/m2.conf"), Path("/etc/maven/logging")]
        home = programs["java"].resolve().parent.parent
        if (home / "release").exists():
            variables["JAVA_HOME"] = str(home)
    readable = (path for path in dict.fromkeys(homes) if path.exists() and not exposes_secrets(path))
    identity = tuple((programs[name].resolve(), programs[name].stat().st_mtime_ns) for name in needed)
    return Toolchain(tuple(readable), variables, identity)


def missing(name: str, how: str) -> DependencyFailed:
    return DependencyFailed(
        f"This repo's tests need `{name}`, which {how}.",
        f"Install {_SOURCES.get(name, name)}, or with Docker set `image` to one that has it.",
    )


def _find(name: str) -> Path | None:
    home = os.environ.get("JAVA_HOME") if name == "java" else None
    found = (home and shutil.which(name, path=f"{home}/bin")) or shutil.which(name)
    return Path(found).parent.resolve() / name if found else None


def _homes(program: Path) -> Iterator[Path]:
    """Version managers keep a program in HOME/bin, and its libraries beside that folder."""
    for folder in (program.parent, program.resolve().parent):
        yield folder.parent if folder.name == "bin" else folder
