"""Takes a condition apart into the values that decide it, each with what it would have to become."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, Iterator

from .programs import last_name
from .scope import unproxied
from .target import Function
from .values import short_literal

UNKNOWN = object()
_HARMLESS = ("get", "getlist", "getenv", "getattr", "len", "int", "str", "bool", "lower", "upper", "strip", "type")
_PASSES_ON = ("int", "str", "float", "bool", "lower", "upper", "strip", "len", "list", "any", "all", "split")
_DEEPEST = 2


@dataclass
class Operand:
    node: ast.expr
    value: Any  # UNKNOWN if finding it out would have effects
    wanted: list[str] = field(default_factory=list)  # code; with none, any other value may do
    is_direct: bool = False  # it stands in the condition itself
    is_compared: bool = False


def operands(statement: ast.AST, function: Function, frame: FrameType) -> list[Operand]:
    """Those in the statement itself come first, and then those that they were computed from."""
    head = getattr(statement, "test", None) or getattr(statement, "iter", None) or getattr(statement, "subject", None)
    found = list(_operands(head, frame)) if head else []
    for case in getattr(statement, "cases", ()):
        if found and isinstance(getattr(case.pattern, "value", None), ast.expr):
            found[0].wanted += filter(None, [short_literal(evaluate(case.pattern.value, frame))])
    for operand in found:
        operand.is_direct = True
    layer = found
    for _ in range(_DEEPEST):
        layer = [source for operand in layer for source in _sources(operand, function, frame)]
        found = found + layer
    return found


def evaluate(node: ast.expr, frame: FrameType) -> Any:
    for inner in ast.walk(node):
        if isinstance(inner, (ast.Await, ast.NamedExpr, ast.Yield, ast.YieldFrom)):
            return UNKNOWN
        if isinstance(inner, ast.Call) and last_name(inner) not in _HARMLESS:
            return UNKNOWN
    try:
        code = compile(ast.Expression(node), "<operand>", "eval")
        return unproxied(eval(code, {**frame.f_globals, **frame.f_locals}))
    except Exception:
        return UNKNOWN


def _operands(node: ast.expr, frame: FrameType) -> Iterator[Operand]:
    if isinstance(node, ast.BoolOp):
        for value in node.values:
            yield from _operands(value, frame)
    elif isinstance(node, ast.UnaryOp):
        yield from _operands(node.operand, frame)
    elif isinstance(node, (ast.NamedExpr, ast.Await)):
        yield from _operands(node.value, frame)
    elif isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        for left, operator, right in zip(sides, node.ops, sides[1:]):
            for operand in _compared(left, operator, right, frame):
                operand.is_compared = True
                yield operand
    elif isinstance(node, ast.Call) and last_name(node) in ("startswith", "endswith") and node.args:
        yield _affixed(node, frame)
    elif not isinstance(node, ast.Constant):
        yield Operand(node, evaluate(node, frame))


def _compared(left: ast.expr, operator: ast.cmpop, right: ast.expr, frame: FrameType) -> Iterator[Operand]:
    first, second = evaluate(left, frame), evaluate(right, frame)
    if isinstance(operator, (ast.In, ast.NotIn)):
        yield from _membership(left, first, right, second)
        return
    for node, value, other in ((left, first, second), (right, second, first)):
        if isinstance(node, ast.Constant):
            continue
        if type(other) in (int, float) and not isinstance(operator, (ast.Eq, ast.NotEq)):
            wanted = [other + 1, other - 1, other]
        else:
            wanted = [] if other is UNKNOWN or (type(other) is type(value) and other == value) else [other]
        yield Operand(node, value, _codes(wanted))


def _membership(left: ast.expr, item: Any, right: ast.expr, container: Any) -> Iterator[Operand]:
    if isinstance(container, str) and isinstance(item, str):
        joined = item if item.isalnum() else f"{container}{item}example"
        yield Operand(right, container, _codes([container.replace(item, "") if item in container else joined]))
    elif isinstance(left, ast.Constant):  # the same question as `container[key]`
        lookup = ast.fix_missing_locations(ast.Subscript(right, left, ast.Load()))
        mapping: Any = container
        value = mapping.get(item) if hasattr(mapping, "get") and hasattr(mapping, "keys") else None
        yield Operand(lookup, value)
    else:
        is_plain = isinstance(container, (list, tuple, set, frozenset, dict))
        members = (
            sorted(container, key=str)[:3]
            if is_plain and not any(item is each or item == each for each in container)
            else []
        )
        yield Operand(left, item, _codes(members))
        yield Operand(right, container, _codes([[item]] if members or container == [] else []))


def _affixed(call: ast.Call, frame: FrameType) -> Operand:
    node: ast.expr = getattr(call.func, "value", call)
    text, affix = evaluate(node, frame), evaluate(call.args[0], frame)
    affix = affix[0] if isinstance(affix, tuple) and affix else affix
    if not (isinstance(text, str) and isinstance(affix, str)):
        return Operand(node, text)
    at_start = last_name(call) == "startswith"
    if text.startswith(affix) if at_start else text.endswith(affix):
        return Operand(node, text, _codes([text.replace(affix, "", 1)]))
    return Operand(node, text, _codes([affix + text if at_start else text + affix]))


def _sources(operand: Operand, function: Function, frame: FrameType) -> Iterator[Operand]:
    """What a variable was assigned, or what a call was given."""
    node = operand.node
    if isinstance(node, ast.Name):
        for assigned in _assigned(node, function):
            for source in _operands(assigned, frame):
                if source.value is UNKNOWN:
                    source.value = operand.value
                yield Operand(source.node, source.value, source.wanted or operand.wanted)
    elif isinstance(node, (ast.Call, ast.BinOp, ast.IfExp)):
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        if isinstance(node, ast.Call):
            receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            parts = [*receiver, *node.args, *(each.value for each in node.keywords)]
        for part in parts:
            for source in _operands(part, frame):
                yield Operand(source.node, source.value, source.wanted or _passed_on(operand, source.value))
    elif isinstance(node, ast.Attribute) and isinstance(node.value, (ast.Attribute, ast.Name)) and node.attr == "data":
        yield Operand(node.value, operand.value, operand.wanted)  # a field of a form


def _passed_on(operand: Operand, value: Any) -> list[str]:
    name = last_name(operand.node)
    if name != "len":
        return operand.wanted if name in _PASSES_ON else []
    sizes = [int(code) for code in operand.wanted if code.isdigit()]
    item = '"x"' if isinstance(value, str) else short_literal(value[:1]) if type(value) is list and value else None
    return [f"{item} * {size}" for size in sizes if item]


def _assigned(name: ast.Name, function: Function) -> list[ast.expr]:
    found: list[ast.expr] = []
    for node in ast.walk(function.node):
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and node.value and node.lineno <= name.lineno:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(each, ast.Name) and each.id == name.id for each in targets):
                found.append(node.value)
    return found[-2:]


def _codes(values: list[Any]) -> list[str]:
    return list(filter(None, map(short_literal, values)))
