"""Reads a quoted text as Python."""

import ast
from typing import Any

from ...code.codebase import parse

NOT_LITERAL: Any = object()


def literal(text: str) -> Any:
    """The value of a Python literal, or NOT_LITERAL."""
    node = expression(text)
    try:
        return NOT_LITERAL if node is None or has_ellipsis(node) else ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        return NOT_LITERAL


def expression(text: str) -> ast.expr | None:
    tree = parse(text.strip()) if len(text) < 20_000 else None
    return tree.body[0].value if tree and len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr) else None


def has_ellipsis(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Constant) and part.value is ... for part in ast.walk(node))
