"""Where the code of a file, or of an edit, uses a name."""

import ast
import re
import sys
from collections import Counter
from functools import cached_property
from pathlib import PurePosixPath

from ....code.syntax import Function, Import, definitions
from ...project import Project
from ..compare.subjects import own_words, words_in
from .edit import CodeEdit
from .needs import local_names, names_bound, parts_of
from .statements import File

_OF_PYTHON = {*sys.stdlib_module_names, "typing_extensions"}


class Usage:
    """Of one file. Type hints do not count as a use, except among the `mentions`."""

    def __init__(self, file: File) -> None:
        self._file = file

    @cached_property
    def mentions(self) -> Counter[str]:
        code = (line.partition("#")[0] for line in self._file.lines)
        return Counter(re.findall(r"\w+", "\n".join(code)))

    @cached_property
    def anywhere(self) -> set[str]:
        return _loaded_names(self._file.module)

    @cached_property
    def at_import(self) -> set[str]:
        """As in a default, a decorator, a base class or a table."""
        return _loaded_names(self._file.module, in_functions=False)

    @cached_property
    def in_functions(self) -> set[str]:
        """Of the names that are not their own."""
        return _read_in_functions(self._file.module, attributes=False)

    @cached_property
    def with_attributes(self) -> set[str]:
        return _read_in_functions(self._file.module, attributes=True)

    @cached_property
    def unbound(self) -> set[str]:
        """Those that functions use and the module does not bind: built-in names, and mistakes."""
        return self.in_functions - names_bound(self._file.module.body)

    def is_inert(self, node: ast.ClassDef) -> bool:
        """Whether a class is an error, or is built on nothing that the file imports from beyond Python itself."""
        imports = [each for each in self._file.module.body if isinstance(each, Import)]
        foreign = names_bound(each for each in imports if not is_of_python(each))
        heading = {word for part in (*node.bases, *node.decorator_list) for word in words_in(part)}
        return not heading & foreign or node.name.endswith(("Error", "Exception", "Warning"))


def is_of_python(node: ast.stmt) -> bool:
    """Whether it imports from the standard library."""
    if isinstance(node, ast.ImportFrom):
        return not node.level and (node.module or "").partition(".")[0] in _OF_PYTHON
    return isinstance(node, ast.Import) and node.names[0].name.partition(".")[0] in _OF_PYTHON


def mentioning_files(project: Project, tree: str, edit: CodeEdit) -> list[str]:
    """Other Python files that may use a name which the edit takes away."""
    owner = edit.scope.partition(".")[0] or PurePosixPath(edit.path.removesuffix("/__init__.py")).stem
    found: list[str] = []
    for name in names_bound(edit.old) - names_bound(edit.new):
        files = [path for path in project.workspace.grep(tree, name) if path.endswith(".py") and path != edit.path]
        if files:
            found += project.workspace.grep(tree, owner, files[:200])
    return found


def words_of(edit: CodeEdit, nodes: list[ast.stmt]) -> set[str]:
    parts = list(parts_of(edit, nodes))
    names = {part.name for part in parts if isinstance(part, ast.alias)}
    return names.union(*(words_in(part) for part in parts if isinstance(part, ast.Name | ast.Attribute | ast.Constant)))


def _loaded_names(node: ast.AST, *, in_functions: bool = True) -> set[str]:
    """Without those in type hints."""
    found = {node.id} if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) else set[str]()
    skipped = [getattr(node, "annotation", None), getattr(node, "returns", None)]
    if isinstance(node, Function) and not in_functions:
        skipped += node.body
    for child in ast.iter_child_nodes(node):
        if child not in skipped:
            found |= _loaded_names(child, in_functions=in_functions)
    return found


def _read_in_functions(module: ast.Module, *, attributes: bool) -> set[str]:
    found: set[str] = set()
    for _, function in definitions(module):
        if not isinstance(function, Function):
            continue
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        words = {word for node in nodes if isinstance(node, ast.stmt) for word in own_words(node)}
        if not attributes:
            shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
            words &= {node.id for node in nodes if isinstance(node, ast.Name)}
            words -= set(local_names(ast.walk(function))) - shared - {function.name}
        found |= words
    return found
