"""Walks a file and plants every fault that the operators know."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ....policies.mutants import Mutant
from ...code.codebase import parse
from ...code.text import Text
from .junk import exempt_lines, is_junk, junk_within
from .operators import edits
from .text import Edit, mutant_for, source_text

if TYPE_CHECKING:
    from ..project import Project


def mutants_of(project: Project, tree: str, paths: Sequence[str]) -> list[Mutant]:
    """In the order of the source. A file that this Python cannot read has none."""
    mutants: list[Mutant] = []
    for path in paths:
        if text := readable(project, tree, path):
            mutants += mutants_in(path, text)
    return mutants


def readable(project: Project, tree: str, path: str) -> str | None:
    try:
        text = source_text(project, tree, path)
    except (SyntaxError, ValueError):
        return None
    return text if parse(text) else None


def mutants_in(path: str, source: str) -> list[Mutant]:
    if (module := parse(source)) is None:
        return []
    text = Text(source)
    exempt = exempt_lines(text, module)
    found = (mutant_for(text, path, function, _spaced(text, edit)) for function, edit in _walk(text, module))
    unique = {mutant.id: mutant for mutant in found if mutant.new != mutant.old and mutant.line not in exempt}
    return sorted(unique.values(), key=lambda mutant: (mutant.line, mutant.column))


def _walk(text: Text, module: ast.Module) -> Iterator[tuple[str, Edit]]:
    """Not by recursion: a long chain of `+` or `elif` is a deep tree."""
    # A node, the names around it, its function's name, and whether it is in an f-string.
    waiting: list[tuple[ast.AST, tuple[str, ...], str, bool]] = [(module, (), "", False)]
    spared: set[ast.AST] = set()
    spans: set[tuple[int, int]] = set()
    while waiting:
        node, scope, function, quoted = waiting.pop()
        if node in spared or is_junk(node):
            continue
        parts = junk_within(node)
        spared.update(parts)
        for part in parts:
            if isinstance(part, ast.expr | ast.keyword):
                spans.update((text.span(part), text.span(part.value if isinstance(part, ast.keyword) else part)))
        ends = {text.span(part)[1] for part in parts if isinstance(part, ast.expr | ast.keyword)}
        for edit in edits(text, node, in_function=bool(function)):
            about_junk = (edit.start, edit.end) in spans or (not edit.new and edit.end in ends)
            if not about_junk and not (quoted and re.search(r"['\"\\\n:]", edit.new)):
                yield function, edit
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            scope = (*scope, node.name)
            if not isinstance(node, ast.ClassDef):
                function = ".".join(scope)
        waiting += [(child, scope, function, quoted or isinstance(node, ast.JoinedStr)) for child in _parts(text, node)]


def _parts(text: Text, node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.JoinedStr():  # before Python 3.12, the places within one can be wrong
            values = [part.value for part in node.values if isinstance(part, ast.FormattedValue)]
            return [value for value in values if _is_at(text, value)]
        case ast.MatchValue(value=ast.BinOp()) | ast.MatchMapping():  # little else is allowed there
            return list(getattr(node, "patterns", ()))
        case _:
            return list(ast.iter_child_nodes(node))


def _is_at(text: Text, node: ast.expr) -> bool:
    found = parse(text.of(node)) if (node.end_lineno or 0) <= len(text.lines) else None
    return bool(found and found.body) and ast.dump(ast.Module([ast.Expr(node)], [])) == ast.dump(found or node)


def _spaced(text: Text, edit: Edit) -> Edit:
    """`return[]` must not become `returnNone`."""
    before = text.text[max(edit.start - 1, 0) : edit.start]
    after = text.text[edit.end : edit.end + 1]
    new = edit.new
    if re.fullmatch(r"\w\w", before + (new or after)[:1]):
        new = f" {new}"
    if re.fullmatch(r"\w\w", new[-1:] + after) and edit.operator != "string":
        new = f"{new} "
    return edit._replace(new=new)
