"""Asks a model for the mistakes that a programmer might really make in a function."""

from __future__ import annotations

import ast
import builtins
import difflib
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import TYPE_CHECKING

from ....policies.budget import OutOfBudget
from ....policies.mutants import Mutant
from ...code.codebase import parse
from ...code.text import Text
from ...llm.short_prompts import conversation
from .junk import exempt_lines, is_junk
from .rules import mutants_in, readable
from .text import Edit, apply, mutant_for

if TYPE_CHECKING:
    from ...llm.client import Model
    from ..project import Project

_SYSTEM = (
    "You plant bugs to see whether tests catch them. Give up to 4 mistakes that a programmer could really make in the "
    "function: a wrong variable, a missed edge case, swapped arguments, a similar but wrong call. Each changes one "
    "line and changes the result for some input. For each, copy the line after OLD: and write the faulty line "
    "after NEW:."
)
_EXAMPLE = (
    "def clip(words, width):\n    text = ' '.join(words).strip()\n    if not text or len(text) <= width:\n"
    "        return text\n    return text[: width - 3] + '...'",
    "OLD: text = ' '.join(words).strip()\nNEW: text = ' '.join(words)\n\n"
    "OLD: if not text or len(text) <= width:\nNEW: if not text or len(words) <= width:\n\n"
    "OLD: return text[: width - 3] + '...'\nNEW: return text[:width] + '...'",
)
_OLD_AND_NEW_LINE = re.compile(r"(?im)^\W*OLD\b[*:]+[ \t]*(.+)\s+\W*NEW\b[*:]+[ \t]*(.+)")
_ANSWER_TOKENS = 300
_LONGEST_CHARS = 3000
_EACH = 4
Function = ast.FunctionDef | ast.AsyncFunctionDef


def model_mutants(
    project: Project,
    model: Model,
    tree: str,
    paths: Sequence[str],
    *,
    functions: int = 10,
    seconds: float = float("inf"),
    lines: dict[str, set[int]] | None = None,
) -> list[Mutant]:
    """One question for each of the functions with the most logic, or of those that hold one of these `lines`.

    Each mutant compiles, uses only names that exist, and differs from the source and from every rule's mutant.
    """
    deadline = time.monotonic() + seconds
    found: list[Mutant] = []
    files: list[_File] = []
    for path in paths:
        if text := readable(project, tree, path):
            files.append(_File(path, text))
    asked = [(file, name, node) for file in files for name, node in _functions(file.module, "")]
    if lines is not None:
        asked = [(file, name, node) for file, name, node in asked if lines.get(file.path, set()) & set(_lines(node))]
    asked = [(file, name, node) for file, name, node in asked if node.lineno not in file.exempt]
    for file, name, node in sorted(asked, key=lambda each: -_logic(each[2]))[:functions]:
        if time.monotonic() >= deadline:
            break
        messages = conversation(_SYSTEM, *_EXAMPLE, file.shown(node))
        try:
            answer = model.ask("mutator", messages, max_tokens=_ANSWER_TOKENS, temperature=0.0)
        except OutOfBudget:
            break
        made = (file.mutant(name, node, old, new) for old, new in _OLD_AND_NEW_LINE.findall(answer.text)[: _EACH * 3])
        found += [mutant for mutant in made if mutant][:_EACH]
    return found


class _File:
    def __init__(self, path: str, source: str) -> None:
        self.path, self._text = path, Text(source)
        self.module = parse(source) or ast.Module([], [])
        self.exempt = exempt_lines(self._text, self.module)
        self._words = {*re.findall(r"\w+", source), *dir(builtins)}
        self._seen: set[str] = set()
        self._ruled: list[Mutant] | None = None

    def _code_lines(self, node: Function) -> list[int]:
        """Those of its body, less docstrings, logging and the like."""
        junk: set[int] = set()
        for part in ast.walk(node):
            if isinstance(part, ast.stmt) and is_junk(part):
                junk.update(_lines(part))
        return [line for line in range(node.body[0].lineno, _lines(node).stop) if line not in junk]

    def shown(self, node: Function) -> str:
        numbers = [*range(node.lineno, node.body[0].lineno), *self._code_lines(node)]
        return dedent("\n".join(filter(str.strip, (self._text.lines[n - 1] for n in numbers))))[:_LONGEST_CHARS]

    def mutant(self, name: str, node: Function, old: str, new: str) -> Mutant | None:
        text = self._text
        old = old.strip().strip("`").strip()
        new = new.strip().strip("`").strip()
        lines = {text.lines[n - 1].strip(): n for n in reversed(self._code_lines(node)) if n not in self.exempt}
        nearest = difflib.get_close_matches(old, lines, n=1, cutoff=0.9)
        if not nearest or not nearest[0] or old == new:
            return None
        line = lines[nearest[0]]
        start = text.starts[line - 1] + text.lines[line - 1].index(nearest[0])
        mutant = mutant_for(text, self.path, name, Edit("model", start, start + len(nearest[0]), new))
        if (module := _compiled(apply(text.text, mutant))) is None:
            return None
        if any(isinstance(part, ast.Name) and part.id not in self._words for part in ast.walk(module)):
            return None
        if self._ruled is None:
            self._ruled = mutants_in(self.path, text.text)
        ruled = (parse(apply(text.text, other)) for other in self._ruled if other.line == line)
        self._seen.update(ast.dump(known) for known in (self.module, *ruled) if known)
        if (shape := ast.dump(module)) in self._seen:
            return None
        self._seen.add(shape)
        return mutant


def _compiled(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "mutant", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return parse(source)


def _functions(holder: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    for node in ast.iter_child_nodes(holder):
        if isinstance(node, ast.stmt) and not is_junk(node):
            if isinstance(node, Function):
                yield prefix + node.name, node
            else:
                yield from _functions(node, f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix)


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _logic(node: Function) -> int:
    return sum(isinstance(part, ast.Call | ast.If | ast.Compare | ast.BinOp | ast.For) for part in ast.walk(node))
