"""The Python and the uv that a build uses: the host's, or those of the sandbox's image."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Protocol

from packaging.version import Version

from ...policies.errors import BadInput, DependencyFailed
from ..backends.protocol import Command, Imaged, Limits, Sandbox
from . import cache as store
from . import interpreters
from .environment import Environment
from .project import Project

_NAMES = ("python3", "python", *(f"python3.{minor}" for minor in range(interpreters.OLDEST[1], 20)))
_ASK_EACH = (
    """for name; do "$name" -I -c 'import sys; print("%d.%d.%d" % sys.version_info[:3], sys.executable)'; done"""
)
# An image need not have pip, but one with `venv` carries its wheel.
_FETCH_UV = """
python=$1 folder=$2 wanted=$3
if found=$(command -v uv); then mkdir "$folder/bin" && exec cp "$found" "$folder/bin/uv"; fi
"$python" -m pip --version >/dev/null 2>&1 || { "$python" -m venv /tmp/pip >&2 && python=/tmp/pip/bin/python; } || exit
exec "$python" -m pip install --quiet --disable-pip-version-check --only-binary :all: --target "$folder" "$wanted"
"""


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    python: Path
    folders: tuple[Path, ...]  # of the host, which the sandbox must show for that Python to start
    identity: Sequence[object]
    uv: Callable[[], Path]


class Source(Protocol):
    def toolchain(self, project: Project, python: str | None) -> tuple[Toolchain, list[str]]:
        """With notes for the user."""
        ...

    def versions(self) -> list[str]: ...


class Host:
    def toolchain(self, project: Project, python: str | None) -> tuple[Toolchain, list[str]]:
        named = python is not None and not interpreters.is_version(python)
        if python is None:
            found = self._preferred(project) or interpreters.fitting(project.requires_python)
        elif named:
            found = interpreters.by_path(python)
        else:
            found = interpreters.by_version(python)
        notes = [] if found else [f"The project asks for Python {project.requires_python}, which is not installed."]
        path = found or interpreters.own()
        identity = store.python_identity(path, with_packages=named)
        return Toolchain(python=path, folders=interpreters.folders(path), identity=identity, uv=_own_uv), notes

    def _preferred(self, project: Project) -> Path | None:
        with suppress(BadInput):
            return interpreters.by_version(project.preferred_python) if project.preferred_python else None
        return None

    def versions(self) -> list[str]:
        return interpreters.versions()


def _own_uv() -> Path:
    from uv import find_uv_bin

    return Path(find_uv_bin()).resolve()


class Image:
    """No program of the host is used: it may be for another system."""

    def __init__(self, sandbox: Sandbox, home: Path) -> None:
        assert isinstance(sandbox, Imaged)
        self._sandbox: Sandbox = sandbox
        self._name = sandbox.image
        self._id = sandbox.image_id
        self._home = home

    def toolchain(self, project: Project, python: str | None) -> tuple[Toolchain, list[str]]:
        named = python is not None and not interpreters.is_version(python)
        found = self._pythons([str(python), f"{python}/bin/python"] if named else _NAMES)
        if not found:
            if named:
                raise BadInput(
                    f"The image {self._name} has no Python 3.8 or later at {python}.",
                    "Under Docker, `--python` takes a version, or a path within the image.",
                )
            raise DependencyFailed(
                f"The image {self._name} has no Python 3.8 or later on its PATH.", "Name another with --image."
            )
        if python and not named:
            fits = [path for version, path in found if f"{version}.".startswith(f"{python}.")]
            if not fits:
                raise BadInput(
                    f"The image {self._name} has no Python {python} (found: {', '.join(self.versions())}).",
                    f"Pass `--image python:{python}`, or leave --image out.",
                )
        else:
            fits = [path for version, path in found if named or version in project.requires_python]
        lacking = f"The project asks for Python {project.requires_python}, which {self._name} lacks; pass `--python`."
        path = Path(fits[0] if fits else found[0][1])
        toolchain = Toolchain(python=path, folders=(), identity=[self._id, path, named], uv=lambda: self._uv(path))
        return toolchain, [] if fits else [lacking]

    def versions(self) -> list[str]:
        return list(dict.fromkeys(version.rpartition(".")[0] for version, _ in self._pythons(_NAMES)))

    def _pythons(self, names: Sequence[str]) -> list[tuple[str, str]]:
        """An image never changes, so it is asked once."""
        file = self._home / "images" / f"{store.digest(self._id, names)}.json"
        with suppress(OSError, ValueError, TypeError):
            return [(str(version), str(path)) for version, path in json.loads(file.read_text())]
        result = self._sandbox.run(Command(argv=["/bin/sh", "-c", _ASK_EACH, "sh", *names], cwd=Path("/")))
        answers = [line.partition(" ")[::2] for line in result.stdout.splitlines()]
        found = [
            (version, path)
            for version, path in answers
            if interpreters.is_version(version) and Version(version).release >= interpreters.OLDEST
        ]
        if found:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(found))
        return found

    def _uv(self, python: Path) -> Path:
        """The image's own, else the release that redfirst has, for the image's system. No repo's code can write it."""
        wanted = f"uv=={installed_version('uv')}"
        folder = self._home / store.digest(self._id, wanted)

        def fetch() -> Environment:
            from .index.relay import Relay

            target = folder / "tools"
            target.mkdir()
            argv = ["/bin/sh", "-c", _FETCH_UV, "sh", str(python), str(target), wanted]
            limits = Limits(seconds=600)
            command = Command(argv=argv, cwd=target, writable=[target], network=True, limits=limits)
            result = Relay(self._sandbox, self._home).run(command)
            if result.exit_code or not os.path.lexists(target / "bin/uv"):
                said = "\n".join(result.stderr.splitlines()[-6:])
                raise DependencyFailed(
                    f"uv cannot be installed for the image {self._name}:\n{said}\n",
                    "Check the network and pip's index settings. The image needs uv, pip or Python's venv module.",
                )
            return Environment(python=python, readable=(target / "bin/uv",))

        return store.once(folder, lambda _: None, fetch).readable[0]
