"""Mutants as edits to a file's text.

They use the editor's offsets and its `replace_spans`, but not its functions, which parse the file after each edit: a
file may have thousands of mutants.
"""

from __future__ import annotations

import difflib
import hashlib
from bisect import bisect_right
from typing import TYPE_CHECKING, NamedTuple

from ....policies.mutants import Mutant
from ...code.text import LINE_END, Span, Text, declared_encoding, replace_spans

if TYPE_CHECKING:
    from ..project import Project


class Edit(NamedTuple):
    """Offsets count characters."""

    operator: str
    start: int
    end: int
    new: str


def mutant_for(text: Text, path: str, function: str, edit: Edit) -> Mutant:
    line = bisect_right(text.starts, edit.start)
    end_line = bisect_right(text.starts, edit.end)
    fault = f"{path} {text.digest} {edit.start} {edit.end} {edit.new}"
    return Mutant(
        id=hashlib.sha256(fault.encode(errors="replace")).hexdigest()[:12],
        path=path,
        function=function,
        operator=edit.operator,
        line=line,
        column=edit.start - text.starts[line - 1],
        end_line=end_line,
        end_column=edit.end - text.starts[end_line - 1],
        old=text.text[edit.start : edit.end],
        new=edit.new,
    )


def source_text(project: Project, tree: str, path: str) -> str:
    """As Python reads it, with Unix line ends. Raises SyntaxError or ValueError if it is not in its encoding."""
    data = project.workspace.read(tree, path) or b""
    return LINE_END.sub("\n", data.decode(declared_encoding(data)))


def apply(text: str, mutant: Mutant) -> str:
    """Raises ValueError for a text that the mutant was not made for."""
    starts = Text(text).starts
    if mutant.end_line <= len(starts):
        start = starts[mutant.line - 1] + mutant.column
        end = starts[mutant.end_line - 1] + mutant.end_column
        if LINE_END.sub("\n", text[start:end]) == mutant.old:
            return replace_spans(text, [(Span(start, end), mutant.new)])
    raise ValueError(f"{mutant.path}:{mutant.line} does not hold {mutant.old!r}.")


def mutated_tree(project: Project, tree: str, mutant: Mutant) -> str:
    data = project.workspace.read(tree, mutant.path) or b""
    encoding = declared_encoding(data)
    mutated = apply(data.decode(encoding), mutant).encode(encoding, errors="backslashreplace")
    return project.workspace.overwrite(tree, {mutant.path: mutated})


def diff_of(text: str, mutant: Mutant) -> str:
    """The changed lines alone, each after "-" or "+"."""
    lines = LINE_END.split(text.removeprefix("\ufeff"))[mutant.line - 1 : mutant.end_line]
    mutated = (lines[0][: mutant.column] + mutant.new + lines[-1][mutant.end_column :]).split("\n")
    return "\n".join(line for line in list(difflib.unified_diff(lines, mutated, n=0))[2:] if line[0] != "@")
