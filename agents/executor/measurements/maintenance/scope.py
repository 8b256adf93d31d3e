"""The test files that a target means."""

import posixpath

from .....policies.errors import BadInput
from ....code.index.graph import ImportGraph
from ...project import Project


def test_files_of_target(project: Project, target: str | None) -> tuple[str, ...]:
    """The test files in a file or folder; if it has none, those from which imports lead to it."""
    codebase = project.codebase
    if target is None:
        raise BadInput("There is no telling which tests are meant.", "Give --target a test file, a folder or source.")
    if codebase.language != "python":
        cause = f"Old tests are mended only in Python, and this repo is {codebase.language}."
        raise BadInput(cause, "If it holds a Python project too, name that one's folder with --project.")
    name = posixpath.normpath(target)
    within = [path for path in codebase.files if name in (".", path) or path.startswith(f"{name}/")]
    if tests := tuple(filter(codebase.is_test, within)):
        return tests
    users = ImportGraph(codebase.links).distances(path for path in within if path.endswith(".py"))
    if tests := tuple(path for path in codebase.test_files if path in users):
        return tests
    raise BadInput(f"The target {target} holds no tests, and no test imports it.", "Name a test file or folder.")
