"""A Python file as its author saved it, and what it defines. `editor.py` changes it."""

import ast
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from textwrap import dedent
from typing import Self

from ...policies.facts import Failure
from ...policies.gates.results import family
from ...sandbox.git.workspace import Workspace
from .codebase import parse
from .syntax import Definition, Function, bound_name
from .text import LINE_END, EditError, Node, Span, Text, declared_encoding


@dataclass(frozen=True)
class Source:
    """A file that Python cannot read defines nothing, and `problem` says why."""

    path: str
    text: str  # with the file's own line ends
    encoding: str = "utf-8"
    decode_error: str = ""

    @classmethod
    def read(cls, workspace: Workspace, tree: str, path: str) -> Self:
        """A missing file is empty."""
        return cls.from_bytes(path, workspace.read(tree, path) or b"")

    @classmethod
    def of_test(cls, workspace: Workspace, tree: str, test: str) -> Self:
        return cls.read(workspace, tree, test.partition("::")[0])

    @classmethod
    def from_bytes(cls, path: str, data: bytes) -> Self:
        try:
            encoding = declared_encoding(data)
            return cls(path, data.decode(encoding), encoding)
        except (SyntaxError, ValueError, LookupError) as error:
            return cls(path, data.decode("latin-1"), "latin-1", str(error))  # keeps every byte

    def to_bytes(self) -> bytes:
        return self.text.encode(self.encoding)

    def write(self, workspace: Workspace, tree: str) -> str:
        """The tree with this file."""
        return workspace.overwrite(tree, {self.path: self.to_bytes()})

    @cached_property
    def _parsed(self) -> ast.Module | str:
        if self.decode_error:
            return self.decode_error
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self.text)
        except SyntaxError as error:
            return f"{error.msg} (line {error.lineno})" if error.lineno else error.msg
        except (ValueError, RecursionError, MemoryError) as error:
            return str(error) or "it is nested too deeply"

    @property
    def module(self) -> ast.Module:
        return ast.Module([], []) if isinstance(self._parsed, str) else self._parsed

    @property
    def problem(self) -> str:
        return f"{self.path} does not parse as Python: {self._parsed}." if isinstance(self._parsed, str) else ""

    def require_valid(self) -> None:
        if self.problem:
            raise EditError(self.problem)

    @cached_property
    def line_end(self) -> str:
        """The one that most of its lines have."""
        ends = Counter[str](LINE_END.findall(self.text))
        return ends.most_common(1)[0][0] if ends else "\n"

    @cached_property
    def unix_text(self) -> str:
        return LINE_END.sub("\n", self.text)

    @cached_property
    def places(self) -> Text:
        return Text(self.text)

    def of(self, node: Node) -> str:
        """The node as it is written, with Unix line ends."""
        return LINE_END.sub("\n", self.places.of(node))

    def unindented(self, statement: ast.stmt) -> str:
        """The statement as it would be written at the top level."""
        code = dedent(self.indent_of(statement) + self.of(statement))
        moved = parse(code)
        # Moving the lines of a string would change its value.
        if moved and [ast.dump(node) for node in moved.body] == [ast.dump(statement)]:
            return code
        return ast.unparse(statement)

    def indent_of(self, statement: ast.stmt) -> str:
        """That of the line on which it starts."""
        line = self.places.lines[statement.lineno - 1]
        return line.removesuffix(line.lstrip())

    def has_own_lines(self, statement: ast.stmt) -> bool:
        start, end = self.places.span(statement)
        lines = self.places.span_of_lines(statement.lineno, statement.end_lineno or statement.lineno)
        before = self.text[lines.start : start].strip()
        after = self.text[end : lines.end].strip()
        return not before and after[:1] in ("", "#")

    def name_span(self, node: Definition | ast.Attribute | ast.keyword) -> Span:
        """Where the name of a definition, an attribute or a keyword argument stands."""
        start, end = self.places.span(node)
        if isinstance(node, ast.Attribute):
            return Span(end - len(node.attr), end)
        if isinstance(node, ast.keyword):
            return Span(start, start + len(node.arg or ""))
        found = re.compile(r"(?:def|class)[\s\\]+(\w+)").search(self.text, start)
        assert found
        return Span(*found.span(1))

    @cached_property
    def imports(self) -> dict[str, str]:
        """The dotted name behind each name that a top-level import binds."""
        found: dict[str, str] = {}
        for node in self.module.body:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    found[bound_name(alias)] = alias.name if alias.asname else bound_name(alias)
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                for alias in node.names:
                    found[bound_name(alias)] = f"{module}.{alias.name}"
        return found

    def lineage(self, test: str) -> list[Definition]:
        """A test's classes and then its function, which may be inherited from a class of this file."""
        found: list[Definition] = []
        for name in family(test).split("::")[1:]:
            member = self._member(found[-1] if found else self.module, name)
            if member is None:
                return []
            found.append(member)
        return found

    def _member(self, owner: ast.Module | Definition, name: str) -> Definition | None:
        bases = [ast.unparse(base) for base in owner.bases] if isinstance(owner, ast.ClassDef) else []
        parents = [node for node in self.module.body if isinstance(node, ast.ClassDef) and node.name in bases]
        for holder in (owner, *parents):
            for node in reversed(holder.body):
                if isinstance(node, Definition) and node.name == name:
                    return node
        return None

    def function(self, test: str) -> Function | None:
        lineage = self.lineage(test)
        return lineage[-1] if lineage and isinstance(lineage[-1], Function) else None

    def is_unittest(self, test: str) -> bool:
        inherits = any(isinstance(node, ast.ClassDef) and node.bases for node in self.lineage(test))
        return inherits and ("TestCase" in self.text or "self.assert" in self.text)

    def fixtures(self) -> dict[str, Function]:
        return {node.name: node for node in ast.walk(self.module) if isinstance(node, Function) and _is_fixture(node)}

    def failing_statements(self, failure: Failure) -> list[ast.stmt]:
        """Those of this file that were running, the innermost first."""
        statements = [node for node in ast.walk(self.module) if isinstance(node, ast.stmt)]
        found: list[ast.stmt] = []
        for frame in reversed(failure.frames):
            if frame.path == self.path:
                around = [node for node in statements if node.lineno <= frame.line <= (node.end_lineno or 0)]
                found += around[-1:]
        return found


def _is_fixture(function: Function) -> bool:
    names = (ast.unparse(decorator).partition("(")[0] for decorator in function.decorator_list)
    return any(name.endswith("fixture") for name in names)
