"""Moves the later lines of a string with its code, where the string's margin means nothing."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator

from .syntax import Definition
from .text import Span, Text, split_lines

_Trim = Callable[[str], str]
_TRIMS: dict[str, _Trim] = {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}


def moved_strings(old_text: Text, old: Definition, new_text: Text, new: Definition) -> Iterator[tuple[Span, str]]:
    """Replacements for `new`, which is `old` at another indentation. Every other string must keep its value."""
    for (before, trim), (after, _) in zip(_trimmed_strings(old), _trimmed_strings(new), strict=False):
        old_margin = _margin(old_text, before)
        new_margin = _margin(new_text, after)
        first, *rest = split_lines(new_text.of(after))
        lines = [first]
        for line in rest:
            lines.append(new_margin + line.removeprefix(old_margin) if line.strip() else line.lstrip(" \t"))
        moved = "".join(lines)
        if trim(ast.literal_eval(f"({moved})")) == trim(str(before.value)):
            yield new_text.span(after), moved


def _trimmed_strings(definition: Definition) -> Iterator[tuple[ast.Constant, _Trim]]:
    """Docstrings, and strings that are given straight to a function which takes their margin off."""
    for node in ast.walk(definition):
        string = None
        trim: _Trim | None = None
        if isinstance(node, Definition) and isinstance(node.body[0], ast.Expr):
            string, trim = node.body[0].value, _as_docstring
        elif isinstance(node, ast.Call) and node.args:
            string, trim = node.args[0], _TRIMS.get(ast.unparse(node.func).rpartition(".")[2])
        if trim and isinstance(string, ast.Constant) and isinstance(string.value, str):
            yield string, trim


def _as_docstring(text: str) -> str:
    return "\n".join(line.rstrip() for line in inspect.cleandoc(text).splitlines()).strip()


def _margin(text: Text, node: ast.expr) -> str:
    line = text.lines[node.lineno - 1]
    return line[: len(line) - len(line.lstrip())]
