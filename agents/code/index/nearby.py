"""What lies around a module of tests. This reads only a few files, so a change to tests alone needs no index."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from ....policies.facts import Change
from ....sandbox.git.workspace import Workspace
from ..codebase import Codebase
from . import readers
from .graph import ImportGraph

_MOST_SEARCHED = 300
_MOST_NAMES = 8


def is_test_module(codebase: Codebase, workspace: Workspace, change: Change) -> bool:
    """An old file that is only named like one, such as Django's `test_settings.py`, is a helper."""
    if change.link or not codebase.is_test(change.path):
        return False
    if change.status == "added":
        return True
    definitions = readers.definitions(_text(workspace, workspace.base_tree, change.path))
    if any(found["kind"] == "class" or found["qualname"].startswith("test") for found in definitions):
        return True
    return not any(found["qualname"].isupper() for found in definitions)


def importers(codebase: Codebase, workspace: Workspace, modules: Sequence[str]) -> set[str]:
    """The base's other files that import one of these. Only a file that holds its name can."""
    stems = {PurePosixPath(path).stem for path in modules}
    candidates = {path for stem in stems for path in workspace.grep(workspace.base_tree, stem)}
    python = {path for path in codebase.files if path.endswith(".py")}
    links = {path: readers.imports(codebase.text(path)) for path in candidates & python}
    graph = ImportGraph(links, python)
    return {path for path, steps in graph.distances(modules).items() if steps == 1}


def neighbours(workspace: Workspace, tree: str, modules: Sequence[str], tests: Sequence[str]) -> list[str]:
    """The tests that these modules could most easily disturb: those beside them, which use what they import."""

    def depth(test: str) -> int:
        return max(_common_depth(test, module) for module in modules)

    near = sorted(tests, key=lambda test: (-depth(test), test))[:_MOST_SEARCHED]
    if not near:
        return []
    shared = dict.fromkeys(near, 0.0)
    for name in _imported_names(workspace, tree, modules)[:_MOST_NAMES]:
        users = workspace.grep(workspace.base_tree, name, near)
        for test in users:
            shared[test] += 1 / len(users)
    first = min(modules)
    return sorted(near, key=lambda test: (-depth(test), -shared[test], test < first, test))


def _imported_names(workspace: Workspace, tree: str, modules: Sequence[str]) -> list[str]:
    """Those that the change uses most come first."""
    names: set[str] = set()
    for path in modules:
        for module in readers.imports(_text(workspace, tree, path))["modules"]:
            names.update(filter(str.isidentifier, module.split(".")))
    uses = Counter(readers.uses(workspace.diff(workspace.base_tree, tree, modules, context=0)))
    return sorted(names & uses.keys(), key=lambda name: (-uses[name], name))


def _common_depth(one: str, other: str) -> int:
    return len(set(PurePosixPath(one).parents) & set(PurePosixPath(other).parents))


def _text(workspace: Workspace, tree: str, path: str) -> str:
    return (workspace.read(tree, path) or b"").decode("utf-8-sig", errors="replace")
