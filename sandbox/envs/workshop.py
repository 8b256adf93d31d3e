"""The folders of one build, and running uv in them. Nothing that a build can write is shared with another."""

import shutil
import stat
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..isolation import Command, Completed, Limits, Sandbox
from ..workspace import Workspace
from . import interpreters

_LIMITS = Limits(seconds=900, memory_mb=8192, processes=1024, output_bytes=200_000)
_UV_SETTINGS = {
    "UV_NO_CONFIG": "1",  # the repo's own uv settings could name another index
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_LINK_MODE": "copy",
    "UV_NO_PROGRESS": "1",
    "UV_NO_WRAP": "1",
    "NO_COLOR": "1",
}


@dataclass(frozen=True, kw_only=True)
class Workshop:
    """The sandbox may write inside `packages` and `scratch`; `folder`, which holds them, is the host's."""

    folder: Path
    workspace: Workspace
    tree: str
    sandbox: Sandbox
    python: Path
    progress: Callable[[str], None]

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

    def export(self) -> Path:
        """A fresh copy of the tree."""
        copy = self.temporary / "tree"
        remove(copy)
        self.workspace.export(self.tree, copy)
        return copy

    def uv(
        self,
        *arguments: str | Path,
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        network: bool = True,
    ) -> Completed:
        from uv import find_uv_bin

        program = Path(find_uv_bin()).resolve()
        for folder in (self.packages, self.scratch):
            folder.mkdir(parents=True, exist_ok=True)
        command = Command(
            argv=[str(program), *map(str, arguments)],
            cwd=self.scratch,
            env={**_UV_SETTINGS, "UV_CACHE_DIR": str(self.scratch / "uv"), **(env or {})},
            readable=[program, *interpreters.folders(self.python)],
            writable=[self.packages, self.scratch, *writable],
            network=network,
            limits=_LIMITS,
        )
        return self.sandbox.run(command)

    def give(self, name: str, content: bytes) -> Path:
        """A file for uv to read. A link that a build left under this name is not followed."""
        path = self.scratch / name
        self.scratch.mkdir(parents=True, exist_ok=True)
        remove(path)
        path.write_bytes(content)
        return path


def remove(path: Path) -> None:
    """Also folders that a build has made unreadable."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def ending(output: str, lines: int = 12) -> str:
    return "\n".join([line[:300] for line in output.splitlines() if line.strip()][-lines:])
