"""Writes a value as the named constant that the code gave it from, or compared it with."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from . import kinds
from .cases import spell
from .catalogue import Catalogue
from .names import refer, spelled
from .request import SLOT, Line, plain, slot
from .state import Find

_RESULT = ""


def with_constants(find: Find, catalogue: Catalogue, aims: list[tuple[str, int]]) -> list[Line]:
    """`aims` are the lines of the mutants that it kills. One that no call runs may define a constant."""
    pins_constant = any((path, line, None) not in find.hit for path, line in aims)
    given: dict[tuple[str, str], set[str]] = {}  # by attribute and value
    compared: dict[tuple[str, str], set[str]] = {}  # by variable and value
    for module in catalogue.modules:
        path = catalogue.targets.get(module.__file__ or "")
        for statement in ast.walk(catalogue.tree(module.__file__ or "")) if path else ():
            if not isinstance(statement, ast.stmt) or (path, statement.lineno, None) not in find.hit:
                continue
            for uses, found in ((_given(statement), given), (_compared(statement), compared)):
                for name, node in uses:
                    is_spared = pins_constant and isinstance(node, ast.Name)
                    if not is_spared and (constant := _constant(node, module)):
                        found.setdefault((name, constant[0]), set()).add(constant[1])
    return [_rewritten(line, given, compared) for line in find.lines]


def _given(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    value: Any = getattr(statement, "value", None)
    options = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
    if isinstance(statement, ast.Return):
        yield from ((_RESULT, option) for option in options)
    elif isinstance(statement, ast.Assign):
        target = statement.targets[0]
        name = target.attr.strip("_") if isinstance(target, ast.Attribute) else _RESULT
        yield from ((name, option) for option in options)


def _compared(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(statement.test) if isinstance(statement, ast.If) else ():
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq, ast.Is, ast.In, ast.NotIn)):
            name = kinds.dotted(node.left).rpartition(".")[2].strip("_")
            yield from ((name, option) for option in getattr(node.comparators[0], "elts", node.comparators))


def _constant(node: Any, module: Any) -> tuple[str, str] | None:
    """Its value and its name, both as code. It is a public name in capitals, or an attribute of a class or module."""
    names: dict[str, Any] = module.__dict__
    name = kinds.dotted(node)
    owner, _, last = name.rpartition(".")
    if not last or last.startswith("_") or name.partition(".")[0] not in names:
        return None
    value = kinds.lookup(name, names)
    if type(value) not in (int, str):
        return None
    holder = kinds.lookup(owner, names) if owner else module
    if isinstance(holder, type) and (head := refer(holder)):
        return spell(value), f"{head}.{last}"
    if type(holder) is type(module) and last.isupper():
        return spell(value), spelled(f"{holder.__name__}:{last}")
    return None


def _rewritten(line: Line, given: dict[tuple[str, str], set[str]], compared: dict[tuple[str, str], set[str]]) -> Line:
    def argument(found: re.Match[str]) -> str:
        names = compared.get((found[1], found[2]), ())
        return slot(found[1], *names) if len(names) == 1 else found[0]

    line = line.copy()
    code = line.get("code", "")
    line["code"] = SLOT.sub(argument, code)
    attribute = code.rpartition(".")[2]
    is_counted = code.startswith("len(")
    names = given.get((attribute if attribute.isidentifier() else _RESULT, plain(line.get("expected", ""))), ())
    if line.get("check") == "==" and len(names) == 1 and not is_counted:
        line["expected"] = slot("expected", *names)
    return line
