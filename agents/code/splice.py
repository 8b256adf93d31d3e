"""Puts a new version of a function into its file. What the new version leaves the same keeps its bytes."""

import ast
import copy
from collections.abc import Sequence
from difflib import SequenceMatcher

from ..llm.code_blocks import blocks_in
from ..test_writer.one_prompt.drafts import Function
from .codebase import parse


def function_at(source: bytes, qualname: str) -> Function | None:
    tree = parse(source.decode("utf-8-sig", errors="replace"))
    found: ast.AST | None = tree
    for name in qualname.split("."):
        members: Sequence[ast.stmt] = found.body if isinstance(found, ast.Module | ast.ClassDef) else ()
        found = next((n for n in reversed(members) if isinstance(n, Function | ast.ClassDef) and n.name == name), None)
    return found if isinstance(found, Function) else None


def shown(function: Function) -> str:
    """Without the docstring, which a model would be slow to read and slower to copy."""
    bare = copy.copy(function)
    bare.body, bare.decorator_list = _code(function), []
    return ast.unparse(bare)


def spliced(source: bytes, old: Function, answer: str) -> bytes | None:
    """The file with the answer's version of the function; None if the answer has none, or changes nothing."""
    trees = filter(None, map(parse, blocks_in(answer)))
    versions = [n for tree in trees for n in ast.walk(tree) if isinstance(n, Function) and n.name == old.name]
    new = next((version for version in reversed(versions) if shown(version) != shown(old)), None)
    if new is None:
        return None
    lines = source.splitlines(keepends=True)
    newline = b"\r\n" if lines[old.lineno - 1].endswith(b"\r\n") else b"\n"
    before, after = _code(old), _code(new)
    margin = lines[before[0].lineno - 1][: before[0].col_offset]
    if margin.strip() or _parameters(new) != _parameters(old):
        start = lines[old.lineno - 1][: old.col_offset]
        whole = copy.copy(new)
        whole.body, whole.decorator_list = [*old.body[: len(old.body) - len(before)], *after], []
        lines[old.lineno - 1 : old.end_lineno] = _lines([whole], start, newline)
    else:
        _replace_what_differs(lines, before, after, margin, newline)
    changed = b"".join(lines)
    # Indenting would alter a string that spans lines, so the result is read back.
    check = parse(changed.decode("utf-8-sig", errors="replace"))
    wanted = [ast.dump(node) for node in after]
    written = (node for node in ast.walk(check) if isinstance(node, Function)) if check else ()
    return changed if any([ast.dump(n) for n in _code(node)] == wanted for node in written) else None


def _replace_what_differs(
    lines: list[bytes], before: Sequence[ast.stmt], after: Sequence[ast.stmt], margin: bytes, newline: bytes
) -> None:
    """Statements that stay the same keep their comments and layout."""
    matcher = SequenceMatcher(None, [ast.dump(n) for n in before], [ast.dump(n) for n in after], autojunk=False)
    for tag, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        if tag != "equal":
            previous = (before[start - 1].end_lineno or 0) if start else _first_line(before[0]) - 1
            span = (_first_line(before[start]) - 1, before[end - 1].end_lineno) if end > start else (previous, previous)
            if span[0] and not lines[span[0] - 1].endswith(b"\n"):
                lines[span[0] - 1] += newline
            lines[span[0] : span[1]] = _lines(after[new_start:new_end], margin, newline)


def _first_line(node: ast.stmt) -> int:
    decorators = node.decorator_list if isinstance(node, Function | ast.ClassDef) else []
    return min(part.lineno for part in (node, *decorators))


def _lines(code: Sequence[ast.stmt], margin: bytes, newline: bytes) -> list[bytes]:
    lines = (line.encode() for node in code for line in ast.unparse(node).split("\n"))
    return [(margin + line if line else b"") + newline for line in lines]


def _code(function: Function) -> list[ast.stmt]:
    return (function.body[1:] if ast.get_docstring(function) is not None else function.body) or function.body


def _parameters(function: Function) -> tuple[list[str], list[str]]:
    """Names and defaults. A model that only drops the annotations does not change the signature."""
    defaults = [ast.dump(value) for value in (*function.args.defaults, *function.args.kw_defaults) if value]
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)], defaults
