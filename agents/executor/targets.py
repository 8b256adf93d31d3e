"""The files that a target names, and the tests that can reach them."""

import ast
import difflib
import posixpath
import re
from collections.abc import Sequence

from ...policies import diffs
from ...policies.errors import BadInput
from ...policies.mutants import Mutant
from ..code.index.graph import ImportGraph
from ..code.syntax import module_at
from .measurements.discovery import is_loaded_by_settings, suite_files
from .project import Project

_SMALL_FILES = 20
_CONFIGS = {
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "conftest.py",
}
# Code that pytest loads with no import to show for it.
_HIDDEN_IMPORTS = re.compile(r"pytest11|DJANGO_SETTINGS_MODULE|--ds\b|(?<![\w-])(?<!mkdir )-p(?!\W*no:)\W*\w")


def target_files(project: Project, target: str, tree: str | None = None) -> tuple[str, ...]:
    """The Python source files of a file or folder, or of a module's dotted name; by default at the base."""
    codebase = project.codebase
    if codebase.language != "python":
        cause = f"Coverage and mutants are measured only for Python, and this repo is {codebase.language}."
        raise BadInput(cause, "If it holds a Python project too, name that one's folder with --project.")
    name = posixpath.normpath(target)
    files = project.workspace.files(tree) if tree else codebase.files
    python = [path for path in files if path.endswith(".py")]
    sources = [path for path in python if project.workspace.classes.of(path) == "source"]
    if name == ".":  # without setup.py, examples and the like
        product = {*codebase.modules.values(), *({*files} - {*codebase.files})}
        sources = [path for path in sources if path in product] or sources
    elif not _within(files, name) and name in codebase.modules:
        name = codebase.modules[name].removesuffix("/__init__.py")
    if found := _within(sources, name):
        return _changed(project, target, found) if project.since else found
    if _within(python, name):
        remedy = "Name the code that the tests are for. If this is source, list it under `paths` in the settings."
        raise BadInput(f"The target {target} holds no source: its Python counts as tests, docs or set-up.", remedy)
    if _within(files, name):
        raise BadInput(f"The target {target} holds no Python source.", "Name a .py file, or a folder that has some.")
    near = [path for path in sources if path.endswith(f"/{name}")] or difflib.get_close_matches(name, sources, n=1)
    remedy = f"Did you mean {near[0]}?" if near else "Give a path from the top of the repo, and commit it if it is new."
    raise BadInput(f"The target {target} is not in the repo.", remedy)


def _changed(project: Project, target: str, paths: Sequence[str]) -> tuple[str, ...]:
    workspace = project.workspace
    changes = workspace.changes(workspace.tree_of(project.since or workspace.base), workspace.base_tree)
    if found := tuple(change.path for change in changes if change.path in paths):
        return found
    raise BadInput(f"No Python source of {target} has changed.", "Give --diff a revision from before the change.")


def changed_lines(project: Project, paths: Sequence[str]) -> dict[str, set[int]] | None:
    """With the first line of each statement that they are part of. None if the whole files are the target."""
    if project.since is None:
        return None
    workspace = project.workspace
    found: dict[str, set[int]] = {}
    for path in paths:
        diff = workspace.diff(workspace.tree_of(project.since), workspace.base_tree, [path], context=0)
        lines = set(diffs.added_lines(diff))
        # What follows a removal stands for it.
        lines |= {hunk.target_start + 1 for hunk in diffs.hunks(diff) if not hunk.target_length}
        module = module_at(workspace, workspace.base_tree, path) or ast.Pass()
        statements = [node for node in ast.walk(module) if isinstance(node, ast.stmt)]
        found[path] = lines | {node.lineno for node in statements if not lines.isdisjoint(_own_lines(node))}
    return found


def _own_lines(statement: ast.stmt) -> range:
    """Of a compound statement, those of its header."""
    inner = [node.lineno for node in ast.walk(statement) if isinstance(node, ast.stmt) and node is not statement]
    return range(statement.lineno, min(inner, default=(statement.end_lineno or 0) + 1))


def in_target(project: Project, mutants: Sequence[Mutant]) -> list[Mutant]:
    lines = changed_lines(project, sorted({mutant.path for mutant in mutants}))
    if lines is None:
        return list(mutants)
    return [mutant for mutant in mutants if not lines[mutant.path].isdisjoint(range(mutant.line, mutant.end_line + 1))]


def files_that_can_reach(project: Project, paths: Sequence[str]) -> list[str] | None:
    """The test files from which imports lead to the paths, or that may load anything. None if imports do not tell."""
    codebase, command = project.codebase, project.test_command
    files = suite_files(codebase, command)
    if files is None or project.all_tests or is_loaded_by_settings(codebase, command):
        return None
    graph = ImportGraph(codebase.links)
    reaching = graph.distances([*paths, *graph.dynamic])
    return [path for path in files if path in reaching]


def _within(paths: Sequence[str], name: str) -> tuple[str, ...]:
    return tuple(path for path in paths if name in (".", path) or path.startswith(f"{name}/"))


def out_of_reach(project: Project, tree: str, paths: Sequence[str]) -> list[str]:
    """In a large suite, the files that need not be collected, since no import leads from them to the paths."""
    codebase, workspace = project.codebase, project.workspace
    # Only the user's own command knows what else it loads.
    if len(codebase.test_files) <= _SMALL_FILES or project.all_tests or project.test_command:
        return []
    configs = (path for path in codebase.files if posixpath.basename(path) in _CONFIGS)
    if any(_HIDDEN_IMPORTS.search(codebase.text(path)) for path in configs):
        return []
    graph = ImportGraph(codebase.links)
    if not any(map(codebase.is_test, graph.distances(paths))):  # a framework may find the code by its place
        return []
    changed = [change.path for change in workspace.changes(workspace.base_tree, tree)]  # their imports are unknown
    others = codebase.links.keys() - graph.distances([*paths, *changed, *graph.dynamic]).keys()
    return sorted(path for path in others if posixpath.basename(path) not in ("conftest.py", "__init__.py"))
