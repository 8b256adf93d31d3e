"""Ways into an `except` block: bad input where that is enough, and else a collaborator that fails."""

from __future__ import annotations

import ast
from types import FrameType
from typing import Any, Iterator

from ..unit.names import refer
from .conditions import UNKNOWN, Operand, evaluate
from .levers import PATCH, patchable
from .programs import Program, last_name
from .scope import Scope

_MOST_CALLS = 3


def bad_inputs(block: ast.Try, frame: FrameType) -> Iterator[Operand]:
    """What the calls and look-ups in the `try` are given."""
    for node in _nodes(block):
        parts: list[ast.expr] = []
        if isinstance(node, ast.Call):
            parts = [*node.args, *(each.value for each in node.keywords)]
        elif isinstance(node, ast.Subscript):
            parts = [node, node.slice]
        for part in parts:
            value = UNKNOWN if isinstance(part, ast.Constant) else evaluate(part, frame)
            if type(value) in (str, int):
                yield Operand(part, value, ['"invalid"' if isinstance(value, str) else "999"])


def failing(
    program: Program, scope: Scope, block: ast.Try, handler: ast.ExceptHandler, frame: FrameType
) -> Iterator[Program]:
    error: Any = evaluate(handler.type, frame) if handler.type else Exception
    error = error[0] if isinstance(error, tuple) else error  # pyright: ignore[reportUnknownVariableType]
    named = scope.host.name_of(error) or refer(error) if isinstance(error, type) else None
    if not named:
        return
    calls = [node for node in _nodes(block) if isinstance(node, ast.Call)]
    for call in calls[:_MOST_CALLS]:
        place = patchable(call.func, frame)
        if place:
            step = f'with {PATCH}("{place}", side_effect={named}):'
            yield program.after(f"when {last_name(call)} fails", step)


def _nodes(block: ast.Try) -> Iterator[ast.AST]:
    for statement in block.body:
        yield from ast.walk(statement)
