"""The folders of one build, and running uv in them. Nothing that a build can write is shared with another."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...policies.errors import DependencyFailed
from .. import files
from ..backends.protocol import Command, Completed, Limits, Sandbox
from ..git.workspace import Workspace
from .amendment import Amendment
from .toolchains import Toolchain

if TYPE_CHECKING:
    from .index.relay import Relay

LIMITS = Limits(seconds=900, memory_mb=8192, processes=1024, output_bytes=200_000)
UV_SETTINGS = {
    "UV_NO_CONFIG": "1",  # the repo's own uv settings could name another index
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_LINK_MODE": "copy",
    "UV_NO_PROGRESS": "1",
    "UV_NO_WRAP": "1",
    "NO_COLOR": "1",
}
NETWORK_REMEDY = "Check the network and pip's index settings, or pass `--python` an environment that has pytest."
_OUTAGE = re.compile(r"Failed to fetch: `\S+/simple/|No space left on device")


class BuildFailed(DependencyFailed):
    """Another recipe might do better."""


@dataclass(frozen=True, kw_only=True)
class BuildContext:
    """The sandbox may write inside `packages` and `scratch`; `folder`, which holds them, is the host's."""

    folder: Path
    workspace: Workspace
    tree: str
    sandbox: Sandbox
    toolchain: Toolchain
    progress: Callable[[str], None]
    setup: Sequence[str]
    amendment: Amendment
    variables: Mapping[str, str]  # for builds and tests alike

    @property
    def python(self) -> Path:
        return self.toolchain.python

    @property
    def packages(self) -> Path:
        return self.folder / "packages"

    @property
    def built(self) -> Path:
        return self.folder / "built"

    @property
    def temporary(self) -> Path:
        return self.folder / "temporary"

    @property
    def scratch(self) -> Path:
        return self.temporary / "scratch"

    @cached_property
    def relay(self) -> "Relay":
        """Every command of the build that has the network goes through it."""
        from .index.relay import Relay  # httpx is slow to import, and most runs build nothing

        return Relay(self.sandbox, self._home)

    def discard(self, path: Path) -> None:
        """Deleting an environment or uv's cache can take as long as making it."""
        files.discard(path, self._home / "trash")

    @property
    def _home(self) -> Path:
        """The folder of a rebuilt extension lies within its environment's."""
        homes = [folder for folder in self.folder.parents if folder.name == "environments"]
        return homes[0] if homes else self.folder.parent

    def export(self) -> Path:
        """A fresh copy of the tree."""
        copy = self.temporary / "tree"
        empty_build_folder(copy)
        self.workspace.export(self.tree, copy)
        return copy

    def staged(self) -> Path:
        """A fresh copy of the tree, with what has been built so far."""
        copy = self.export()
        for file in self.built.rglob("*"):
            if not file.is_file():
                continue
            target = copy / file.relative_to(self.built)
            if target.resolve() == target:  # a link in the tree must not lead the copy elsewhere
                with suppress(OSError):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, target)
        return copy

    def uv(
        self,
        *arguments: str | Path,
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        network: bool = True,
    ) -> Completed:
        program = self.toolchain.uv()
        for folder in (self.packages, self.scratch):
            folder.mkdir(parents=True, exist_ok=True)
        command = Command(
            argv=[str(program), *map(str, arguments)],
            cwd=self.scratch,
            env={**self.variables, **UV_SETTINGS, "UV_CACHE_DIR": str(self.scratch / "uv"), **(env or {})},
            readable=[program, *self.toolchain.folders],
            writable=[self.packages, self.scratch, *writable],
            network=network,
            limits=LIMITS,
        )
        return self.relay.run(command)

    def give(self, name: str, content: bytes) -> Path:
        """A file for uv to read. A link that a build left under this name is not followed."""
        path = self.scratch / name
        self.scratch.mkdir(parents=True, exist_ok=True)
        files.remove(path, strict=True)
        path.write_bytes(content)
        return path


def empty_build_folder(folder: Path) -> None:
    """Raises OSError if anything stays, since it would end up in the next build."""
    folder.mkdir(parents=True, exist_ok=True)
    files.empty(folder, strict=True)
    folder.chmod(0o755)


def require_no_outage(result: Completed, cause: str) -> None:
    """What passes must not be cached as a package that is missing, or one that does not build."""
    if result.exit_code and _OUTAGE.search(result.stderr):
        raise DependencyFailed(f"{cause}:\n{ending(result.stderr)}\n", NETWORK_REMEDY)


def ending(output: str, lines: int = 12) -> str:
    filled = [line[:300] for line in output.splitlines() if line.strip()]
    return "\n".join(filled[-lines:])
