"""Small edits to a Python file that leave the rest of its bytes alone."""

import ast
import io
import sys
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import dedent, indent
from typing import Self

from ...policies.facts import Failure
from ...policies.gates.results import family
from ..executor.mutation.text import Text
from ..executor.project import Project
from .assertions import Function
from .codebase import parse

Node = ast.expr | ast.stmt
Splice = tuple[int, int, str]


@dataclass(frozen=True)
class Source:
    """Each edit gives a new one, whose nodes are new too."""

    path: str
    text: str  # with Unix line ends
    encoding: str = "utf-8"
    newline: str = "\n"

    @classmethod
    def at(cls, project: Project, tree: str, path: str) -> Self:
        """A file that cannot be read as Python is empty."""
        data = project.workspace.read(tree, path) or b""
        try:
            encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
            text = data.decode(encoding)
        except (SyntaxError, ValueError):
            return cls(path, "")
        return cls(path, text.replace("\r\n", "\n"), encoding, "\r\n" if "\r\n" in text else "\n")

    def into(self, project: Project, tree: str) -> str:
        data = self.text.replace("\n", self.newline).encode(self.encoding, errors="backslashreplace")
        return project.workspace.overwrite(tree, {self.path: data})

    @cached_property
    def module(self) -> ast.Module:
        return parse(self.text) or ast.Module([], [])

    @cached_property
    def places(self) -> Text:
        return Text(self.text)

    def of(self, node: Node) -> str:
        return self.places.of(node)

    def spliced(self, splices: Iterable[Splice]) -> Self:
        text = self.text
        for start, end, new in sorted(splices, reverse=True):
            text = text[:start] + new + text[end:]
        return replace(self, text=text)

    def replacing(self, *pairs: tuple[Node, str]) -> Self:
        return self.spliced((*self.places.span(node), new) for node, new in pairs)

    def lineage(self, test: str) -> list[Function | ast.ClassDef]:
        """A test's classes and then its function, which may be inherited from a class of this file."""
        found: list[Function | ast.ClassDef] = []
        for name in family(test).split("::")[1:]:
            owner = found[-1] if found else self.module
            bases = {ast.unparse(base) for base in owner.bases} if isinstance(owner, ast.ClassDef) else set[str]()
            parents = [node for node in self.module.body if isinstance(node, ast.ClassDef) and node.name in bases]
            nodes = (node for holder in (owner, *parents) for node in holder.body[::-1])
            node = next((n for n in nodes if isinstance(n, Function | ast.ClassDef) and n.name == name), None)
            if node is None:
                return []
            found.append(node)
        return found

    def function(self, test: str) -> Function | None:
        return next((node for node in self.lineage(test)[-1:] if isinstance(node, Function)), None)

    def is_unittest(self, test: str) -> bool:
        classes = [node for node in self.lineage(test) if isinstance(node, ast.ClassDef)]
        return any(node.bases and ("TestCase" in self.text or "self.assert" in self.text) for node in classes)

    def fixtures(self) -> dict[str, Function]:
        functions = (node for node in ast.walk(self.module) if isinstance(node, Function))
        return {
            f.name: f
            for f in functions
            if any("fixture" in ast.unparse(d).split("(")[0][-7:] for d in f.decorator_list)
        }

    def failing_statements(self, failure: Failure | None) -> Iterator[ast.stmt]:
        """Those of this file that were running, the innermost first."""
        for frame in failure.frames[::-1] if failure else ():
            nodes = (node for node in ast.walk(self.module) if isinstance(node, ast.stmt) and frame.path == self.path)
            yield from [node for node in nodes if node.lineno <= frame.line <= (node.end_lineno or 0)][-1:]

    def margin(self, node: ast.stmt) -> str:
        return self.places.lines[node.lineno - 1][: node.col_offset]

    def top_of(self, node: ast.stmt) -> int:
        """Where its first line starts, with its decorators and the comments that touch it."""
        line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        while line > 1 and self.places.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return self.places.starts[line - 1]

    def end_of(self, node: ast.stmt) -> int:
        return [*self.places.starts, len(self.text)][node.end_lineno or 0]

    def starting(self, function: Function, code: str) -> Self:
        """With code at the start of the function, after its docstring."""
        first = function.body[ast.get_docstring(function) is not None and len(function.body) > 1]
        if self.margin(first).strip():  # on the line of its `def`
            return self
        return self.spliced(
            [(self.top_of(first), self.top_of(first), indent(f"{code.rstrip()}\n", self.margin(first)))]
        )

    def decorating(self, function: Function, *decorators: str) -> Self:
        at = self.places.starts[min(each.lineno for each in (function, *function.decorator_list)) - 1]
        return self.spliced([(at, at, "".join(f"{self.margin(function)}@{each}\n" for each in decorators))])

    def taking(self, test: str, names: Sequence[str]) -> Self:
        """With these fixtures among the test's parameters."""
        function = self.function(test)
        given = function.args.args if function else []
        if function is None or not (new := [name for name in names if name not in {each.arg for each in given}]):
            return self
        if plain := given[: len(given) - len(function.args.defaults)]:
            at = self.places.span(ast.copy_location(ast.Name(""), plain[-1]))[1]
            return self.spliced([(at, at, "".join(f", {name}" for name in new))])
        at = self.text.index("(", self.places.span(function)[0]) + 1
        return self.spliced([(at, at, ", ".join(new) + ", " * bool(ast.unparse(function.args)))])

    def defining(self, code: str, before: ast.stmt) -> Self:
        """With a definition at the top level, unless it is there already."""
        code = dedent(code).strip()
        at = self.top_of(before)
        return self if code in self.text else self.spliced([(at, at, f"{code}\n\n\n")])

    def free_name(self, name: str, code: str) -> str:
        """A name for a definition in which `NAME` stands for it; the same again for the same definition."""
        taken = {getattr(node, "name", None) for node in ast.walk(self.module)}
        names = (f"{name}{'_' * name.islower()}{n}" if n > 1 else name for n in range(1, len(taken) + 2))
        return next(n for n in names if n not in taken or dedent(code).strip().replace("NAME", n) in self.text)

    @property
    def imports(self) -> dict[str, str]:
        """The dotted name behind each name that a top-level import binds."""
        found: dict[str, str] = {}
        for node in self.module.body:
            if isinstance(node, ast.Import):
                tops = ((alias, alias.name.partition(".")[0]) for alias in node.names)
                found |= {alias.asname or top: alias.name if alias.asname else top for alias, top in tops}
            elif isinstance(node, ast.ImportFrom):
                found |= {a.asname or a.name: f"{'.' * node.level}{node.module or ''}.{a.name}" for a in node.names}
        return found

    def naming(self, dotted: str) -> tuple[Self, str]:
        """How this file can name a module or a class, with an import if it needs one."""
        if name := next((name for name, meant in self.imports.items() if meant == dotted), None):
            return self, name
        parent, _, last = dotted.rpartition(".")
        name = next((name for name, meant in self.imports.items() if meant == parent), None)
        if name and (f"import {dotted}\n" in self.text or parent == "datetime"):
            return self, f"{name}.{last}"
        used = {getattr(node, "id", None) or getattr(node, "arg", None) for node in ast.walk(self.module)}
        name = f"{last}_" if last in used | self.imports.keys() else last
        statement = f"from {parent} import {last}" if parent else f"import {last}"
        return self.importing(statement + f" as {name}" * (name != last)), name

    def importing(self, *statements: str) -> Self:
        """Each goes where isort would put it, as far as the imports that are there allow."""
        source = self
        for statement in statements:
            source = source._importing(statement)
        return source

    def _importing(self, statement: str) -> Self:
        body, new = self.module.body, ast.parse(statement).body[0]
        if not body or any(ast.dump(node) == ast.dump(new) for node in body):
            return self
        start = int(ast.get_docstring(self.module) is not None and len(body) > 1)
        count = next((n for n, node in enumerate(body[start:]) if not isinstance(node, ast.Import | ast.ImportFrom)), 0)
        head = body[start : start + count]
        peers = [node for node in head if _rank(node)[0] == _rank(new)[0]]
        earlier = [node for node in peers or head if _rank(node) < _rank(new)]
        if earlier:
            at, text = self.end_of(earlier[-1]), "\n" * (not peers) + f"{statement}\n"
        else:
            at = self.top_of(body[start]) if not head else self.places.starts[(peers or head)[0].lineno - 1]
            text = f"{statement}\n" + "\n" * (0 if peers else 1 if head else 2)
        return self.spliced([(at, at, text)])

    def without_unused(self, names: Iterable[str]) -> Self:
        """Without the imports of these names, if nothing uses them."""
        unused = {*names} - {node.id for node in ast.walk(self.module) if isinstance(node, ast.Name)}
        for node in self.module.body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                kept = [alias for alias in node.names if (alias.asname or alias.name) not in unused]
                if len(kept) < len(node.names):
                    start, end = self.places.starts[node.lineno - 1], self.end_of(node)
                    rest = copy(node)
                    rest.names = kept
                    line = f"{ast.unparse(rest)}\n" if kept else ""
                    end += (
                        not line
                        and self.text[end : end + 1] == "\n"
                        and self.text[max(start - 2, 0) : start] in ("", "\n\n")
                    )
                    return self.spliced([(start, end, line)]).without_unused(unused)
        return self


def _rank(node: ast.stmt) -> tuple[int, bool, str]:
    name = node.names[0].name if isinstance(node, ast.Import) else getattr(node, "module", None) or "~"
    top = name.partition(".")[0]
    group = (
        0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top in ("pytest", "numpy") else 3
    )
    return group, isinstance(node, ast.ImportFrom), name
