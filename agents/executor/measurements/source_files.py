"""Tells source by what the project's code imports or names, and not by a file's own name or folder."""

import ast
import re
from pathlib import PurePosixPath

from ....policies.facts import Change
from ....policies.paths import language_of
from ...code.index import readers
from ...code.index.graph import ImportGraph
from ...code.syntax import functions_in, module_at
from ..project import Project

_MOST_CHANGES = 200
_MOST_READERS = 30
_FOR_TYPE_CHECKERS = (".pyi", "/py.typed", ".d.ts")  # the languages themselves never load these


def reclassify(project: Project, tree: str) -> None:
    """From now on, changed files that are named like tests or docs count as source if the product loads them."""
    workspace = project.workspace
    if project.codebase.language != "python":
        return
    for change in workspace.changes(workspace.base_tree, tree)[:_MOST_CHANGES]:
        if change.kind in ("tests", "docs") and _is_misnamed(project, tree, change):
            workspace.classes.count_as_source(change.path)


def _is_misnamed(project: Project, tree: str, change: Change) -> bool:
    path = PurePosixPath(change.path)
    if path.suffix != ".py":
        if change.kind != "docs":
            return False
        names = {change.path, path.parent.as_posix()}
        if _package_of(project, path):
            names |= {path.stem, path.parent.name, path.suffix}
        return _is_named(project, tree, names, set(project.codebase.modules.values()))
    workspace = project.workspace
    if path.name == "conftest.py" or (change.kind == "tests" and change.status == "added"):
        return False
    functions = list(functions_in(workspace, workspace.base_tree, change.path))
    has_tests = any(name.startswith("Test") or name.rpartition("::")[2].startswith("test") for name in functions)
    is_among_modules = str(path.with_name("__init__.py")) in project.codebase.modules.values()
    if is_among_modules and functions and not has_tests:
        return True
    is_apart = change.kind == "tests" and not _package_of(project, path)
    return not is_apart and _is_imported(project, tree, change.path, set(project.codebase.modules.values()))


def is_loaded(project: Project, tree: str, name: str) -> bool:
    """For a file of the class `source`: False only if nothing leads to it, as for a linter's settings."""
    codebase = project.codebase
    path = PurePosixPath(name)
    if f"/{name}".endswith(_FOR_TYPE_CHECKERS):
        return False
    if codebase.is_module(name) or _package_of(project, path):
        return True
    if name not in project.workspace.blobs(tree) and name not in codebase.files:  # a link
        return True
    code = {*codebase.modules.values(), *codebase.test_files, "setup.py"}
    if path.suffix == ".py" and codebase.language == "python":
        return _is_imported(project, tree, name, code) or _is_named(project, tree, {name}, code)
    is_code = not language_of(name) and any(test.endswith(path.suffix or "/") for test in codebase.test_files)
    folders = {folder.as_posix() for folder in path.parents}
    is_named = _is_named(project, tree, {name, *folders}, code)
    return is_code or is_named or _is_an_asset(project, tree, path, code)


def _is_an_asset(project: Project, tree: str, path: PurePosixPath, code: set[str]) -> bool:
    """Whether a file that the code names names it in turn, as a template names another, or a style sheet."""
    workspace = project.workspace

    def is_in_a_folder(name: str) -> bool:
        return "/" in name and not name.startswith(".") and workspace.classes.of(name) == "source"

    users = workspace.grep(tree, path.name) if is_in_a_folder(str(path)) else []
    users = [user for user in users if is_in_a_folder(user) and not user.endswith(".py")]
    return _is_named(project, tree, set(users[:_MOST_READERS]), code)


def _package_of(project: Project, path: PurePosixPath) -> bool:
    """Whether it lies in or below a folder of the product's modules, other than the repo's top."""
    homes = {module.rpartition("/")[0] for module in project.codebase.modules.values()}
    if project.codebase.language == "Java" and "src/main/" in str(path):
        return True
    return any(folder.as_posix() in homes for folder in path.parents)


def _is_imported(project: Project, tree: str, path: str, by: set[str]) -> bool:
    name = PurePosixPath(path.removesuffix("/__init__.py")).stem
    workspace = project.workspace
    users = [user for user in workspace.grep(tree, name) if user in by and user != path][:_MOST_READERS]
    texts = {user: (workspace.read(tree, user) or b"").decode(errors="replace") for user in users}
    links = {user: readers.imports(text) for user, text in texts.items()}
    graph = ImportGraph(links, [path, *(file for file in project.codebase.files if file.endswith(".py"))])
    return any(steps == 1 and user in links for user, steps in graph.distances([path]).items())


def _is_named(project: Project, tree: str, names: set[str], by: set[str]) -> bool:
    """Whether a string in one of the files leads to one of the paths, or is one of the names."""
    workspace = project.workspace
    for name in names - {".", ""}:
        word = name.rpartition("/")[2].strip(".")
        for user in [user for user in workspace.grep(tree, word) if user in by][:_MOST_READERS]:
            module = module_at(workspace, tree, user)
            if module is None:
                if "." in word:
                    return True
            elif any(_is_path_to(name, text) for text in _strings(module)):
                return True
    return False


def _strings(module: ast.Module) -> list[str]:
    return [node.value for node in ast.walk(module) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _is_path_to(name: str, text: str) -> bool:
    if "://" in text or len(text.split()) != 1:
        return False
    if name.startswith(".") and "/" not in name:
        return text in (name, f"*{name}")
    is_file = "." in name.rpartition("/")[2]
    # What comes after the last step that is filled in at run time, or that leads up.
    known = re.split(r"^/|.*(?:[}%*]\w*|\.\.|^\.)/", text)[-1]
    return text.rstrip("/") == name or text.startswith(f"{name}/") or (is_file and f"/{name}".endswith(f"/{known}"))
