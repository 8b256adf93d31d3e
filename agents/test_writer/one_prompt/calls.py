"""Follows the calls and literal inputs of a few statements, so that a test can be compared with a report's code."""

import ast
import builtins
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..reproduce.syntax import writes

_MAX_INPUTS = 300
_NOT_INPUT = ("pprint", "raises")


@dataclass(frozen=True)
class Call:
    """A call, whatever its variables are named and however its function was imported."""

    name: str
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Flow:
    own: frozenset[Call]  # made in this statement
    behind: frozenset[Call]  # those, and the calls that made the values that it uses


def flows(statements: Sequence[ast.stmt]) -> list[Flow]:
    inputs: dict[str, tuple[str, ...]] = {}
    origins: dict[str, frozenset[Call]] = {}
    found: list[Flow] = []
    for statement in statements:
        calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
        calls = [call for call in calls if not is_builtin(call.func) and last_name(call.func) not in _NOT_INPUT]
        own = frozenset(Call(last_name(call.func), _inputs([*call.args, *call.keywords], inputs)) for call in calls)
        behind = own.union(*(origins.get(name, ()) for name in names_in(statement)))
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            inputs |= dict.fromkeys(writes(statement), _inputs([statement.value], inputs))
            origins |= dict.fromkeys(writes(statement), behind)
        found.append(Flow(own, behind))
    return found


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Name):
        return node.id
    return ""


def is_builtin(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and hasattr(builtins, node.id)


def _inputs(nodes: Sequence[ast.AST], known: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(word for node in nodes for word in _words(node, known))[:_MAX_INPUTS]


def _words(node: ast.AST, known: dict[str, tuple[str, ...]]) -> Iterator[str]:
    match node:
        case ast.Constant(value=str(text)) if "\n" in text.strip():
            yield " ".join(text.split())  # moving a block of text into a function indents it
        case ast.Constant():
            yield repr(node.value)
        case ast.Name():
            yield from known.get(node.id, ())
        case ast.keyword():
            yield f"{node.arg}="
        case ast.List() | ast.Tuple() | ast.Dict() | ast.Set() | ast.unaryop() | ast.operator() | ast.cmpop():
            yield type(node).__name__
        case _:
            pass
    for child in ast.iter_child_nodes(node):
        yield from _words(child, known)
