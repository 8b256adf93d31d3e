"""Makes code that was written for one namespace stand alone."""

from __future__ import annotations

import ast
import builtins
import importlib
import sys
from types import ModuleType
from typing import Any, Iterable

from ..unit.names import refer, spelled

_COMMON = ("math", "re", "string", "itertools", "collections", "datetime", "decimal", "copy", "pytest", "hypothesis")


def marked(source: str, names: dict[str, Any], bound: Iterable[str] = ()) -> str | None:
    """With each free name marked for import. None if one is unknown or private."""
    nodes = list(ast.walk(ast.parse(source)))
    own = {*bound, *(node.arg for node in nodes if isinstance(node, ast.arg))}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    holders = {node.value: node for node in nodes if isinstance(node, ast.Attribute)}
    lines = [line.encode() for line in source.split("\n")]
    free = [node for node in nodes if isinstance(node, ast.Name) and node.id not in own]
    for node in sorted(free, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        if node.id not in names and hasattr(builtins, node.id):
            continue
        thing = (
            names.get(node.id) or sys.modules.get(node.id) or (node.id in _COMMON and importlib.import_module(node.id))
        )
        whole: Any = node
        if isinstance(thing, ModuleType) and node in holders:
            whole = holders[node]
            text = spelled(f"{thing.__name__}:{whole.attr}") if hasattr(thing, whole.attr) else None
        elif callable(thing) and (public := refer(thing)):
            text = public
        elif node.id in names and not node.id.startswith("_"):
            text = spelled(f"{names['__name__']}:{node.id}")
        else:
            text = None
        line = lines[node.lineno - 1]
        # Before Python 3.12, the places within an f-string can be wrong.
        if text is None or whole.end_lineno != node.lineno or not line[node.col_offset :].startswith(node.id.encode()):
            return None
        lines[node.lineno - 1] = line[: node.col_offset] + text.encode() + line[whole.end_col_offset :]
    return b"\n".join(lines).decode()
