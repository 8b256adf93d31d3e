"""Which test files a change can affect, the nearest first. In doubt, all of them."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ...policies.app import support_folder
from ...policies.facts import Change
from ...sandbox.workspace import Workspace
from ..codebase import Codebase, Symbol, shared_folders
from .graph import ImportGraph

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))?", re.MULTILINE)
_MOST_CHANGES = 50
_NEAREST = 8
_FAR = 1000


def affected_tests(codebase: Codebase, workspace: Workspace, tree: str, tests: Sequence[str]) -> list[str]:
    """Those of the base's `tests` that may end otherwise on this tree."""
    changes = workspace.changes(workspace.base_tree, tree)
    code = [change for change in changes if change.path.endswith(".py")]
    graph = ImportGraph(codebase.links, [change.path for change in code if change.status == "added"])
    readers = [path for change in changes if _is_prose(change) for path in _readers(workspace, change)]
    distances = graph.distances([*(change.path for change in code), *readers])
    reached = distances.keys() | graph.distances(graph.dynamic).keys()
    if len(changes) > _MOST_CHANGES or not all(_is_traceable(c, codebase, workspace, tree, graph) for c in changes):
        reached = set(tests)
    reached |= set(filter(support_folder, tests))  # they reach the code through the app's process, and no import
    symbols = [s for change in code[:_MOST_CHANGES] for s in _edited_symbols(codebase, workspace, tree, change)]
    users = codebase.nearest_tests(symbols[:20], _NEAREST)
    edited = {change.path for change in changes}
    sources = [change.path for change in changes[:_MOST_CHANGES] if change.kind != "docs"]

    def nearness(test: str) -> tuple[bool, int, bool, int, int, str]:
        beside = max((shared_folders(test, path) for path in sources), default=0)
        distance, rank = distances.get(test, _FAR), users.index(test) if test in users else _FAR
        return test not in edited, rank, distance > 1, -beside, distance, test

    return sorted([test for test in tests if test in reached] or tests, key=nearness)


def _is_prose(change: Change) -> bool:
    return change.kind == "docs" and not change.path.endswith(".py")


def _readers(workspace: Workspace, change: Change) -> list[str]:
    """A test may well check the README."""
    return workspace.grep(workspace.base_tree, PurePosixPath(change.path).stem)


def _is_traceable(change: Change, codebase: Codebase, workspace: Workspace, tree: str, graph: ImportGraph) -> bool:
    """Whether imports tell where the change goes."""
    path = PurePosixPath(change.path)
    if change.link or change.kind == "test-config" or path.name == "conftest.py":
        return False
    if path.suffix != ".py":
        return _is_prose(change)
    if any(map(codebase.is_test, graph.distances([change.path]))):
        return True
    # No test imports it. Unless it is new and the change itself brings it in, a framework may find it by its place.
    if change.status != "added":
        return False
    edited = {c.path for c in workspace.changes(workspace.base_tree, tree) if c.status == "modified"}
    return any(user.endswith(".py") and user in edited for user in workspace.grep(tree, path.stem))


def _edited_symbols(codebase: Codebase, workspace: Workspace, tree: str, change: Change) -> list[Symbol]:
    if change.kind != "source" or change.path not in codebase.links:
        return []
    hunks = _HUNK.findall(workspace.diff(workspace.base_tree, tree, [change.path], context=0))
    spans = [(int(start), int(start) + max(int(count or 1), 1) - 1) for start, count in hunks]
    symbols = codebase.symbols(change.path)
    hit = [s for s in symbols if any(start <= s.end_line and s.line <= end for start, end in spans)]
    # Nobody calls `__mul__` by name, and every class has an `__init__`.
    return [symbol for symbol in hit or symbols[:3] if not symbol.name.startswith("__")]
