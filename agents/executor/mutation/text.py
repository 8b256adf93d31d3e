"""A file's text, and places in it."""

from __future__ import annotations

import ast
import difflib
import hashlib
import io
import re
import tokenize
from bisect import bisect_right
from typing import TYPE_CHECKING, NamedTuple

from ....policies.mutants import Mutant

if TYPE_CHECKING:
    from ..project import Project

_LINE_END = re.compile(r"\r\n|\r|\n")  # and not the form feeds and others that `splitlines` knows


class Edit(NamedTuple):
    """Offsets count characters."""

    operator: str
    start: int
    end: int
    new: str


class Text:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = _LINE_END.split(text)
        self.starts = [int(text.startswith("\ufeff")), *(found.end() for found in _LINE_END.finditer(text))]
        self._hash = hashlib.sha256(text.encode(errors="replace")).hexdigest()

    def span(self, node: ast.expr | ast.stmt | ast.keyword | ast.pattern) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def of(self, node: ast.expr | ast.stmt) -> str:
        return self.text[slice(*self.span(node))]

    def _offset(self, line: int, in_bytes: int) -> int:
        return self.starts[line - 1] + len(self.lines[line - 1].encode()[:in_bytes].decode(errors="ignore"))

    def mutant(self, path: str, function: str, edit: Edit) -> Mutant:
        line, end_line = bisect_right(self.starts, edit.start), bisect_right(self.starts, edit.end)
        fault = f"{path} {self._hash} {edit.start} {edit.end} {edit.new}"
        return Mutant(
            id=hashlib.sha256(fault.encode(errors="replace")).hexdigest()[:12],
            path=path,
            function=function,
            operator=edit.operator,
            line=line,
            column=edit.start - self.starts[line - 1],
            end_line=end_line,
            end_column=edit.end - self.starts[end_line - 1],
            old=self.text[edit.start : edit.end],
            new=edit.new,
        )


def _encoding(data: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(data).readline)[0]


def source_text(project: Project, tree: str, path: str) -> str:
    """As Python reads it, with Unix line ends. Raises SyntaxError or ValueError if it is not in its encoding."""
    data = project.workspace.read(tree, path) or b""
    return _LINE_END.sub("\n", data.decode(_encoding(data)))


def apply(text: str, mutant: Mutant) -> str:
    """Raises ValueError for a text that the mutant was not made for."""
    starts = Text(text).starts
    if mutant.end_line <= len(starts):
        start, end = starts[mutant.line - 1] + mutant.column, starts[mutant.end_line - 1] + mutant.end_column
        if _LINE_END.sub("\n", text[start:end]) == mutant.old:
            return text[:start] + mutant.new + text[end:]
    raise ValueError(f"{mutant.path}:{mutant.line} does not hold {mutant.old!r}.")


def mutated_tree(project: Project, tree: str, mutant: Mutant) -> str:
    data = project.workspace.read(tree, mutant.path) or b""
    mutated = apply(data.decode(_encoding(data)), mutant).encode(_encoding(data), errors="backslashreplace")
    return project.workspace.overwrite(tree, {mutant.path: mutated})


def diff_of(text: str, mutant: Mutant) -> str:
    """The changed lines alone, each after "-" or "+"."""
    lines = _LINE_END.split(text.removeprefix("\ufeff"))[mutant.line - 1 : mutant.end_line]
    mutated = (lines[0][: mutant.column] + mutant.new + lines[-1][mutant.end_column :]).split("\n")
    return "\n".join(line for line in list(difflib.unified_diff(lines, mutated, n=0))[2:] if line[0] != "@")
