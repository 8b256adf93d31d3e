"""Imports modules on a tree, and brings back what some of their names hold."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from pydantic import BaseModel, ValidationError

from ...project import Project

_SECONDS = 60


class Value(BaseModel):
    shown: str
    parts: dict[str, str]
    hints: str = ""  # of a function
    members: list[str] | None = None  # of a list, tuple or set, sorted
    is_opaque: bool = False  # some of what it holds is not among the parts
    is_own_module: bool = False


class Imported(BaseModel):
    module: str
    error: str = ""
    values: dict[str, Value] = {}


class Importer:
    def __init__(self, project: Project, wanted: Mapping[str, set[str]]) -> None:
        """`wanted` has qualified names, by path."""
        self._project = project
        self._modules = {path: _module_name(project, path) for path in wanted}
        self._wanted = wanted
        self._clock = float(int(time.time()))

    def on(self, tree: str) -> dict[str, Imported]:
        """By path. A file that the tree lacks has no names; one that cannot be tried is left out."""
        present = self._project.workspace.blobs(tree)
        found = {path: Imported(module=name) for path, name in self._modules.items() if path not in present}
        paths = {name: path for path, name in self._modules.items() if path in present and name}
        # Importing a package's `__main__` would run the program, unless it asks how it was started.
        for name in [name for name in paths if name.endswith("__main__")]:
            if b"__name__" not in (self._project.workspace.read(tree, paths[name]) or b""):
                del paths[name]
        if paths:
            modules = {name: sorted(self._wanted[path]) for name, path in paths.items()}
            request = {"modules": modules, "clock": self._clock}
            _, answer = self._project.executor.call(
                tree, "compare.names", request, purpose="import the changed modules", seconds=_SECONDS
            )
            for line in answer.splitlines():
                with suppress(ValidationError, KeyError):
                    imported = Imported.model_validate_json(line)
                    found[paths[imported.module]] = imported
        return found


def _module_name(project: Project, path: str) -> str:
    """Also for a file such as `migrations/0002_tags.py`, which no `import` statement can name."""
    file = PurePosixPath(path)
    package = project.codebase.module_name(str(file.with_name("__init__.py")))
    return project.codebase.module_name(path) or (f"{package}.{file.stem}" if package else "")
