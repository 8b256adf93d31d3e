"""Finds definitions in a syntax tree."""

import ast
from collections.abc import Iterator

from ...sandbox.git.workspace import Workspace
from .codebase import parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def module_at(workspace: Workspace, tree: str, path: str) -> ast.Module | None:
    data = workspace.read(tree, path) if path.endswith(".py") else None
    return None if data is None else parse(data.decode("utf-8-sig", errors="replace"))


def functions_in(workspace: Workspace, tree: str, path: str) -> dict[str, Function]:
    module = module_at(workspace, tree, path)
    return functions_of(module) if module else {}


def functions_of(module: ast.Module) -> dict[str, Function]:
    """By the name that a node id gives them. As in Python, a later definition replaces an earlier one."""
    return dict(_functions(module, ""))


def _functions(owner: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    """Not those in an `except`, which would replace the definition that usually runs."""
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, Function):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{prefix}{node.name}::")
        elif isinstance(node, ast.stmt):
            yield from _functions(node, prefix)


def definitions(node: ast.AST, owner: str = "") -> Iterator[tuple[str, Definition]]:
    """Each function, class and method, with its qualified name."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield owner + child.name, child
            if isinstance(child, ast.ClassDef):
                yield from definitions(child, f"{owner}{child.name}.")
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from definitions(child, owner)


def line_range(node: ast.stmt) -> tuple[int, int]:
    """First and last line, decorators included."""
    decorators = node.decorator_list if isinstance(node, Definition) else []
    return min(item.lineno for item in (node, *decorators)), node.end_lineno or node.lineno


def after_docstring(owner: Definition | ast.Module) -> list[ast.stmt]:
    return owner.body if ast.get_docstring(owner) is None else owner.body[1:]


def called(call: ast.Call) -> str:
    """The last name of what is called: "raises" for `pytest.raises(...)`."""
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def calls_in(node: ast.AST) -> list[ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Call)]


def is_constant(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
