"""Runs tests with their checks watched, and reads what each one did."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pydantic import ValidationError

from .....policies.facts import Fact
from .....policies.gates.results import file_of
from .....sandbox.guest.request import Watching
from ....code.syntax import module_at
from ...project import Project
from .instrument import instrumented


class Check(Fact):
    """One check, with the values that it was evaluated on."""

    kind: str  # an operator, "raises", or the name of a library's checking function
    values: tuple[str, ...]
    tolerance: float = 0
    pins: tuple[str, ...] = ()  # all that it fixes exactly

    def __str__(self) -> str:
        if self.kind in ("!=", "<", "<=", "in", "not in"):
            return f" {self.kind} ".join(self.values)
        within = f" within {self.tolerance:g}" if self.tolerance else ""
        return f"{self.kind} {', '.join(self.values)}{within}"


class Call(Fact):
    """A call from a test into the source, with those of its arguments that are plain values."""

    function: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(self.values)})"


class _Line(Fact):
    test: str
    check: Check | None = None
    call: Call | None = None


@dataclass
class Conduct:
    checks: list[Check] = field(default_factory=list[Check])
    calls: list[Call] = field(default_factory=list[Call])


COLLECTION = ""  # stands for a test, for what ran while the files were imported


def watch(project: Project, tree: str, scope: Sequence[str]) -> dict[str, Conduct]:
    """The conduct of each test that passes while it is watched."""
    if not scope:
        return {}
    workspace = project.workspace
    files: dict[str, bytes] = {}
    for path in _with_helpers(project, tree, map(file_of, scope)):
        if module := module_at(workspace, tree, path):
            files[path] = instrumented(module)
    watched = workspace.overwrite(tree, files) if files else tree
    request = Watching(changed={}, checks=True)
    run, lines = project.executor_for(tree).run_recorded(watched, scope, request, purpose="what the tests check")
    found = {result.id: Conduct() for result in run.having("passed")}
    found[COLLECTION] = Conduct()
    for text in lines.splitlines():
        with suppress(ValidationError, KeyError):
            line = _Line.model_validate_json(text)
            if line.check:
                found[line.test].checks.append(line.check)
            elif line.call:
                found[line.test].calls.append(line.call)
    return found


def _with_helpers(project: Project, tree: str, paths: Iterable[str]) -> list[str]:
    """These test files, and the files of the test side that they may import."""
    workspace = project.workspace
    others = {path for path in workspace.files(tree) if path.endswith(".py") and workspace.classes.of(path) == "tests"}
    found = sorted(others.intersection(paths) | {path for path in others if path.endswith("conftest.py")})
    others.difference_update(found)
    for path in found:  # which grows
        text = workspace.read(tree, path) or b""
        named = sorted(other for other in others if _module_name(other).encode() in text)
        others.difference_update(named)
        found += named
    return found


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem
