"""The text of a Python file, and places in it."""

import ast
import hashlib
import io
import re
import tokenize
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

LINE_END = re.compile(r"\r\n|\r|\n")  # and not the form feeds and others that `splitlines` knows
Node = ast.expr | ast.stmt | ast.keyword | ast.pattern


class EditError(Exception):
    """Says why a file cannot be edited as asked."""


class Span(NamedTuple):
    """Offsets count characters."""

    start: int
    end: int


class Text:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = LINE_END.split(text)
        self.starts = [int(text.startswith("\ufeff")), *(found.end() for found in LINE_END.finditer(text))]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="replace")).hexdigest()

    def span(self, node: Node) -> Span:
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or 0, node.end_col_offset or 0)
        return Span(start, end)

    def span_of_lines(self, first: int, last: int) -> Span:
        """Without the last line's end."""
        return Span(self.starts[first - 1], self.starts[last - 1] + len(self.lines[last - 1]))

    def span_with_line_end(self, node: Node) -> Span:
        """The whole lines of a node that is not on the last one."""
        return Span(self.starts[node.lineno - 1], self.starts[node.end_lineno or node.lineno])

    def of(self, node: Node) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts columns in bytes of UTF-8."""
        before = self.lines[line - 1].encode()[:column].decode(errors="ignore")
        return self.starts[line - 1] + len(before)


def replace_spans(text: str, replacements: Iterable[tuple[Span, str]]) -> str:
    parts: list[str] = []
    done = 0
    for span, new in sorted(replacements):
        if span.start < done:
            raise EditError("Two edits overlap.")
        parts += [text[done : span.start], new]
        done = span.end
    return "".join([*parts, text[done:]])


def split_lines(text: str) -> list[str]:
    """Lines as Python counts them, with their ends."""
    return io.StringIO(text, newline="").readlines()


def is_indented(code: str) -> bool:
    """Whether its first statement is."""
    lines = (line for line in split_lines(code) if line.strip() and not line.lstrip().startswith("#"))
    return next(lines, "").startswith((" ", "\t"))


def declared_encoding(data: bytes) -> str:
    """The encoding in which Python would read this file. Raises SyntaxError if it would refuse to."""
    return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
