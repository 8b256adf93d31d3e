"""The files that a target names, and the tests that can reach them."""

from __future__ import annotations

import difflib
import posixpath
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ...policies.errors import BadInput
from ..index.graph import ImportGraph
from ..survey import selection
from .measures import Lab

if TYPE_CHECKING:
    from ..survey import Site


def target_files(lab: Lab, target: str, tree: str | None = None) -> tuple[str, ...]:
    """The Python source files of a file or folder, or of a module's dotted name; by default at the base."""
    codebase = lab.codebase
    if codebase.language != "python":
        cause = f"Coverage and mutants are measured only for Python, and this repo is {codebase.language}."
        raise BadInput(cause, "If it holds a Python project too, name that one's folder with --project.")
    name = posixpath.normpath(target)
    files = lab.workspace.files(tree) if tree else codebase.files
    python = [path for path in files if path.endswith(".py")]
    sources = [path for path in python if lab.workspace.classes.of(path) == "source"]
    if name == ".":  # without setup.py, examples and the like
        product = {*codebase.modules.values(), *({*files} - {*codebase.files})}
        sources = [path for path in sources if path in product] or sources
    elif not _within(files, name) and name in codebase.modules:
        name = codebase.modules[name].removesuffix("/__init__.py")
    if found := _within(sources, name):
        return found
    if _within(python, name):
        remedy = "Name the code that the tests are for. If this is source, list it under `paths` in the settings."
        raise BadInput(f"The target {target} holds no source: its Python counts as tests, docs or set-up.", remedy)
    if _within(files, name):
        raise BadInput(f"The target {target} holds no Python source.", "Name a .py file, or a folder that has some.")
    near = [path for path in sources if path.endswith(f"/{name}")] or difflib.get_close_matches(name, sources, n=1)
    remedy = f"Did you mean {near[0]}?" if near else "Give a path from the top of the repo, and commit it if it is new."
    raise BadInput(f"The target {target} is not in the repo.", remedy)


def _within(paths: Sequence[str], name: str) -> tuple[str, ...]:
    return tuple(path for path in paths if name in (".", path) or path.startswith(f"{name}/"))


def tests_reaching(lab: Lab, tree: str, paths: Sequence[str]) -> tuple[str, ...]:
    """The test files of a large suite from which imports lead to the paths. None stands for the whole suite."""
    codebase, workspace = lab.codebase, lab.workspace
    if len(codebase.test_files) <= selection.SMALL_FILES or getattr(lab, "all_tests", False):
        return ()
    if (tests := selection._test_files(cast("Site", lab))) is None:  # pyright: ignore[reportPrivateUsage]
        return ()
    graph = ImportGraph(codebase.links)
    reached = graph.distances(paths).keys() & tests
    if not reached:  # a framework may find the code by its place
        return ()
    reached |= graph.distances(graph.dynamic).keys() & tests
    if len(reached) == len(tests):
        return ()
    changed = (change.path for change in workspace.changes(workspace.base_tree, tree))
    return tuple(sorted({*reached, *filter(codebase.is_test, changed)} & workspace.blobs(tree).keys()))
