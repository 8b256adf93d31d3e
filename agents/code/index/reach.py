"""Which test files a change can affect, the nearest first. In doubt, all of them."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from ....policies import diffs
from ....policies.app import support_folder
from ....policies.facts import Change
from ....sandbox.git.workspace import Workspace
from ..codebase import Codebase, Symbol, shared_folders
from .graph import ImportGraph
from .nearby import importers, is_test_module

_MOST_CHANGES = 50
_NEAREST = 8
_FAR = 1000


def affected_tests(
    codebase: Codebase, workspace: Workspace, tree: str, tests: Sequence[str], *, loaded_by_settings: bool = False
) -> list[str]:
    """Those of the base's `tests` that may end otherwise on this tree."""
    changes = workspace.changes(workspace.base_tree, tree)
    edited = {change.path for change in changes}
    modules = [change for change in changes if is_test_module(codebase, workspace, change)]
    others = sorted(set(changes) - set(modules), key=lambda change: change.path)
    users = importers(codebase, workspace, [change.path for change in modules if change.status != "added"])
    if not others and users <= edited:
        return [test for test in tests if test in edited]

    code = [change for change in others if change.path.endswith(".py")]
    graph = ImportGraph(codebase.links, [change.path for change in code if change.status == "added"])
    readers: list[str] = []
    for change in others:
        if _is_prose(change):
            readers += _readers(workspace, change)
    distances = graph.distances([*(change.path for change in code), *readers, *users])
    dynamic = set(tests) if loaded_by_settings else graph.distances(graph.dynamic).keys()
    reached = edited | distances.keys()
    suite = [*tests, *(change.path for change in modules)]
    if len(others) > _MOST_CHANGES:
        reached |= set(tests)
    for change in others[:_MOST_CHANGES]:
        if _is_local_helper(change, codebase, workspace, graph):
            folder = _folder_of_tests(change.path, suite)
            reached |= {test for test in tests if test in dynamic and test.startswith(folder)}
        elif _is_traceable(change, codebase, workspace, tree, graph):
            reached |= dynamic
            reached |= set(filter(support_folder, tests))  # they reach the code through the app's process
        else:
            reached |= set(tests)
    affected = [test for test in tests if test in reached]
    if not affected and any(change.kind != "tests" for change in others):
        affected = list(tests)
    return _nearest_first(affected, codebase, workspace, tree, distances)


def _nearest_first(
    tests: list[str], codebase: Codebase, workspace: Workspace, tree: str, distances: dict[str, int]
) -> list[str]:
    changes = workspace.changes(workspace.base_tree, tree)
    code = [change for change in changes if change.path.endswith(".py")][:_MOST_CHANGES]
    symbols = [symbol for change in code for symbol in _edited_symbols(codebase, workspace, tree, change)]
    ranks = {test: rank for rank, test in enumerate(codebase.nearest_tests(symbols[:20], _FAR))}
    edited = {change.path for change in changes}
    sources = [change.path for change in changes[:_MOST_CHANGES] if change.kind != "docs"]

    def nearness(test: str) -> tuple[bool, int, bool, int, int, int, str]:
        beside = max((shared_folders(test, path) for path in sources), default=0)
        distance = distances.get(test, _FAR)
        rank = ranks.get(test, _FAR)
        return test not in edited, min(rank, _NEAREST), distance > 1, -beside, rank, distance, test

    return sorted(tests, key=nearness)


def _is_local_helper(change: Change, codebase: Codebase, workspace: Workspace, graph: ImportGraph) -> bool:
    """A module for tests that is new or that some test imports, and that no settings or source name."""
    path = PurePosixPath(change.path)
    if change.kind != "tests" or change.link or path.suffix != ".py" or path.name == "conftest.py":
        return False
    users = graph.distances([change.path]).keys() - {change.path}
    if change.status != "added" and not any(map(codebase.is_test, users)):
        return False
    naming = workspace.grep(workspace.base_tree, ".".join(path.with_suffix("").parts[-2:]))
    return all(workspace.classes.of(user) in ("tests", "docs") for user in naming)


def _folder_of_tests(path: str, tests: Sequence[str]) -> str:
    """The nearest folder above the path that holds tests. Those may load it with no import."""
    for folder in PurePosixPath(path).parents:
        if any(test.startswith(f"{folder}/") for test in tests):
            return f"{folder}/"
    return ""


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
    hunks = diffs.hunks(workspace.diff(workspace.base_tree, tree, [change.path], context=0))
    spans = [(hunk.source_start, hunk.source_start + max(hunk.source_length, 1) - 1) for hunk in hunks]
    symbols = codebase.symbols(change.path)
    hit = [symbol for symbol in symbols if _overlaps(symbol, spans)]
    # Nobody calls `__mul__` by name, and every class has an `__init__`.
    return [symbol for symbol in hit or symbols[:3] if not symbol.name.startswith("__")]


def _overlaps(symbol: Symbol, spans: Sequence[tuple[int, int]]) -> bool:
    return any(start <= symbol.end_line and symbol.line <= end for start, end in spans)
