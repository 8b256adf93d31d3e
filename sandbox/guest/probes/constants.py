"""Works out the values that new lines hold without any input, however they are encoded."""

from __future__ import annotations

import ast
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

from .values import Description, brief

_MOST = 400
_COMPUTED = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Subscript, ast.JoinedStr, ast.ListComp, ast.DictComp)


def constants(path: str, lines: list[int]) -> dict[str, Any]:
    """Each value with its line. Names that the old code defined are out of reach, so nothing old counts as new."""
    file = Path(path).resolve()
    tree = ast.parse(file.read_bytes())
    module = _loaded_module(file)
    names: dict[str, Any] = {
        "__name__": getattr(module, "__name__", None),
        "__package__": getattr(module, "__package__", None),
        "__file__": str(file),
    }
    found: dict[str, int] = {}
    for line, value in _values(tree, set(lines), names):
        with suppress(Exception):
            for leaf in Description(value).leaves:
                found.setdefault(brief(leaf, 2000), line)
    return {"values": dict(list(found.items())[:_MOST])}


def _loaded_module(file: Path) -> object:
    for module in list(sys.modules.values()):
        if getattr(module, "__file__", None) == str(file):
            return module
    return None


def _values(node: ast.AST, new: set[int], names: dict[str, Any]) -> Iterator[tuple[int, Any]]:
    line = getattr(node, "lineno", 0)
    if isinstance(node, (ast.Raise, ast.Assert)):
        return
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        _run(node, names)
    if line in new and isinstance(node, _COMPUTED):
        with suppress(BaseException):
            yield line, eval(compile(ast.Expression(node), "<constant>", "eval"), names)
            return
    for child in ast.iter_child_nodes(node):
        yield from _values(child, new, names)
    if line in new and isinstance(node, (ast.Assign, ast.AnnAssign, ast.FunctionDef)):
        _run(node, names)


def _run(statement: ast.stmt, names: dict[str, Any]) -> None:
    with suppress(BaseException):
        exec(compile(ast.Module([statement], []), "<constant>", "exec"), names)
