"""Finds source that is named like a test, such as a package's `ab_test.py`, or its `test/client.py`."""

from pathlib import PurePosixPath

from ....policies.facts import Change
from ...code.index.graph import ImportGraph
from ...code.syntax import functions_in
from ..project import Project


def is_misplaced(project: Project, change: Change, head: str) -> bool:
    """It defines no test, and either lies among a package's modules or is imported by one."""
    path = PurePosixPath(change.path)
    workspace = project.workspace
    if change.kind != "tests" or path.suffix != ".py" or path.name == "conftest.py":
        return False
    names = [name for tree in (workspace.base_tree, head) for name in functions_in(workspace, tree, change.path)]
    if not names or any(name.startswith("Test") or name.rpartition("::")[2].startswith("test") for name in names):
        return False
    source = set(project.codebase.modules.values())
    if str(path.with_name("__init__.py")) in source:
        return True
    users = ImportGraph(project.codebase.links).distances([change.path])
    return path.name != "__init__.py" and any(steps == 1 and user in source for user, steps in users.items())
