"""Reads the constants of a file, each with the part that it plays."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .....sandbox.guest.probes.values import leaf_text

_TABLES = (ast.Dict, ast.Set, ast.List, ast.Tuple)
_EQUALITY = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
_TOKEN = re.compile(r"-?\d+(?:\.\d+)?|\w+")
_FIELD = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|([^\s"',;:=|\[\]{}][^\n\t"',;:=|\[\]{}]*)""")


@dataclass(frozen=True)
class Constant:
    text: str
    line: int
    key: bool = False  # something is compared with it for equality, or looked up by it
    limit: bool = False  # something is compared with it for order
    group: str = ""  # names the table that it is in, or what it is compared with


def is_boundary(text: str) -> bool:
    return text.strip() in ("", "0", "1", "-1", "inf", "-inf", "nan")


def parse(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def in_code(tree: ast.AST) -> list[Constant]:
    """Without docstrings and the messages of errors."""
    return list(_constants(tree, "", Constant("", 0)))


def in_data(source: bytes) -> list[Constant]:
    found: list[Constant] = []
    for number, line in enumerate(source.decode(errors="replace").splitlines(), start=1):
        fields = ["".join(groups).strip() for groups in _FIELD.findall(line)]
        found += [Constant(text, number, key=True) for text in dict.fromkeys([*fields, *_TOKEN.findall(line)])]
    return found


def _constants(node: ast.AST, scope: str, role: Constant) -> Iterator[Constant]:
    match node:
        case ast.Raise() | ast.Expr(value=ast.Constant()):
            return
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            yield Constant(leaf_text(-number), node.lineno, role.key, role.limit, role.group)
            return
        case ast.Constant(value=value) if isinstance(value, int | float | str | bytes) and not isinstance(value, bool):
            yield Constant(leaf_text(value), node.lineno, role.key, role.limit, role.group)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            scope = f"{scope}.{node.name}"
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
            holder = target.value if isinstance(target, ast.Subscript) else target
            if isinstance(node.value, (*_TABLES, ast.Call)) or holder is not target:
                role = Constant("", 0, group=f"table {scope} {ast.unparse(holder)}")
        case ast.Compare(left=subject, ops=operators):
            equality = any(isinstance(operator, _EQUALITY) for operator in operators)
            between = len(operators) > 1  # `99 < n < 101` is an equality too
            role = Constant("", 0, equality or between, not equality, f"case {scope} {ast.unparse(subject)}")
        case ast.Match(subject=subject, cases=cases):
            for case in cases:
                pattern = Constant("", 0, key=True, group=f"case {scope} {ast.unparse(subject)}")
                yield from _constants(case.pattern, scope, pattern)
                yield from (found for statement in case.body for found in _constants(statement, scope, role))
            return
        case ast.BinOp(op=ast.Mod()):  # a modulus picks out a whole class of inputs
            role = Constant("", 0, limit=True)
        case ast.Dict(keys=keys, values=values):
            group = role.group or f"table {scope}"
            for key in filter(None, keys):
                yield from _constants(key, scope, Constant("", 0, key=True, group=group))
            for item in values:
                yield from _constants(item, scope, Constant("", 0, group=group))
            return
        case _:
            pass
    for child in ast.iter_child_nodes(node):
        yield from _constants(child, scope, role)
