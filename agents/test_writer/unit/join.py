"""Adds tests to an existing file: beside those of the same code, in their class and manner, under free names."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ....policies.facts import Fact
from ...code import editor
from ...code.codebase import Codebase
from ...code.index.search import NAME
from ...code.new_tests import NewTests, add_all_tests, split_imports
from ...code.source import Source
from ...code.syntax import Definition, Function
from ..app.render import numbered
from ..classes import as_method
from ..generated import Generated, tests_in
from ..homes import Home
from ..move import imports_for, written
from . import render
from .names import snake
from .snippet import Snippet, imported

_TEST_WORDS = {"test", "tests", "testing", "case", "unit"}


class Addition(Fact):
    """One new test function or method."""

    path: str  # of a test file
    inside: str  # its class, or ""
    after: str  # the test to follow, or ""
    name: str
    code: str  # its imports, then the definition at the margin
    new_class: str = ""  # what the class begins with, if the file does not have it yet
    title: str = ""  # the docstring of the file, if that does not exist yet
    kills: tuple[str, ...] = ()  # mutants that it was written for

    @property
    def id(self) -> str:
        return "::".join(filter(None, (self.path, self.inside.replace(".", "::"), self.name)))


@dataclass(frozen=True)
class _Seat:
    inside: str = ""
    after: str = ""
    is_new_class: bool = False
    style: render.Style = "pytest"


def additions_for(
    codebase: Codebase,
    source: Source,
    owner: str,
    functions: Sequence[render.Function],
) -> list[Addition]:
    """The search's tests of one top-level definition. Raises `EditError` if their names mean something else there."""
    additions: list[Addition] = []
    for function in functions:
        seat = _seat(codebase, source, owner, function.tests[0]["subject"].rpartition(".")[2])
        text = render.render(
            [function],
            heading="",
            packages=codebase.packages,
            style=seat.style,
            holder=seat.inside or "Test",
            base_class=codebase.base_class,
            modules=_reached_through_modules(source, function),
        )
        new = Generated(Source(source.path, text))
        (holder,) = new.holders
        code = written(new.source, tests_in(holder)[0]) + "\n"
        if seat.inside and seat.style == "pytest":
            code = as_method(Source(source.path, code), unittest=False).text
        new_class = ""
        if seat.is_new_class:
            bases = [ast.unparse(base) for base in holder.bases] if isinstance(holder, ast.ClassDef) else []
            new_class = f"class {seat.inside}({', '.join(bases)}):" if bases else f"class {seat.inside}:"
        imports = imports_for(new, source, f"{new_class} pass\n{code}" if new_class else code, codebase)
        additions.append(
            Addition(
                path=source.path,
                inside=seat.inside,
                after=seat.after,
                name=function.name,
                code=imports + code,
                new_class=new_class,
            )
        )
    return additions


def _reached_through_modules(source: Source, function: render.Function) -> dict[str, str]:
    """A file that writes `helpers.clean(...)` gets no `from helpers import clean`."""
    names = Snippet("\n".join(line.get("code", "") for test in function.tests for line in test["lines"]))
    modules = {dotted for name, dotted in source.imports.items() if dotted.rpartition(".")[2] == name}
    by_name = set(source.imports.values())
    found: dict[str, str] = {}
    for module, name in filter(None, map(imported, names.nodes())):
        if module in modules and not any(each.rpartition(".")[0] == module for each in by_name):
            found[f"{module}.{name.partition('.')[0]}"] = module
    return found


def _seat(codebase: Codebase, source: Source, owner: str, member: str) -> _Seat:
    """After the last test that names the member, or else its owner. With none, as the file's last test is written."""
    holders = [node for node in source.module.body if isinstance(node, Definition) and tests_in(node)]
    tests = [(holder, test) for holder in holders for test in tests_in(holder)]
    lines = source.unix_text.split("\n")
    words = {test: set(NAME.findall("\n".join(lines[test.lineno - 1 : test.end_lineno]))) for _, test in tests}
    about_owner = [(holder, test) for holder, test in tests if owner in words[test] or owner in holder.name]
    about_member = [(holder, test) for holder, test in about_owner if member in words[test]]
    named = [(holder, test) for holder, test in about_member or about_owner if snake(member) in test.name]
    for holder, test in reversed(named or about_member or about_owner):
        if not isinstance(holder, ast.ClassDef):
            if not codebase.base_class:
                return _Seat(after=test.name)
        elif _is_open(source, holder) and _is_about(holder, owner, member, source.path):
            return _Seat(holder.name, test.name, style=_style(source, holder))
    last = holders[-1] if holders else None
    if not isinstance(last, ast.ClassDef) and not codebase.base_class:
        return _Seat()
    title = owner if owner[:1].isupper() else snake(owner).title().replace("_", "")
    name = f"Test{title}"
    if last and _style(source, last) == "unittest":
        name = named_like(last.name, title)
    name = numbered(name, names_in(source)).replace("_", "")
    return _Seat(name, is_new_class=True, style="unittest" if codebase.base_class else _style(source, last))


def named_like(old: str, title: str) -> str:
    """A name for a class of tests, in the manner of an old one's."""
    if old.startswith("Test"):
        return f"Test{title}"
    return title + next((end for end in ("TestCase", "Tests") if old.endswith(end)), "Test")


def _style(source: Source, holder: Definition | None) -> render.Style:
    is_unittest = isinstance(holder, ast.ClassDef) and Home(source, holder, None).is_unittest
    return "unittest" if is_unittest else "pytest"


def _is_about(holder: ast.ClassDef, owner: str, member: str, path: str) -> bool:
    """By its name: that of the code, or of the whole file. One that merely uses the code is about something else."""
    words = set(snake(holder.name).split("_")) - _TEST_WORDS
    code = set(snake(f"{owner} {member}").split("_"))
    return words <= code | set(snake(PurePosixPath(path).stem).split("_")) or code <= words


def _is_open(source: Source, holder: ast.ClassDef) -> bool:
    """A class's marks would apply to a new test too, and each of its subclasses would run the test again."""
    classes = [node for node in source.module.body if isinstance(node, ast.ClassDef)]
    has_subclass = any(holder.name in map(ast.unparse, other.bases) for other in classes)
    return not holder.decorator_list and not has_subclass


def names_in(source: Source) -> set[str]:
    return {node.name for node in ast.walk(source.module) if isinstance(node, Definition)} | source.imports.keys()


def with_free_names(source: Source, additions: Sequence[Addition], taken: Collection[str] = ()) -> list[Addition]:
    """Free in the whole file, so that no inherited test is overridden and an objection names just one test."""
    used = {*names_in(source), *taken}
    renamed: list[Addition] = []
    for addition in additions:
        name = numbered(addition.name, used)
        used.add(name)
        code = Source(source.path, addition.code)
        test = next(node for node in code.module.body if isinstance(node, Function) and node.name == addition.name)
        text = editor.replace(code, (code.name_span(test), name)).text
        renamed.append(addition.model_copy(update={"name": name, "code": text}))
    return renamed


def with_distinct_classes(additions: Sequence[Addition], taken: Collection[str]) -> list[Addition]:
    """Two new classes of one name would hide each other's tests. Those that begin alike are one class."""
    names: dict[str, str] = {}  # by how each begins
    apart: list[Addition] = []
    for addition in additions:
        if not addition.new_class:
            apart.append(addition)
            continue
        free = addition.inside
        while free in taken or free in names.values():
            free += "More"
        name = names.setdefault(addition.new_class, free)
        beginning = addition.new_class.replace(f"class {addition.inside}", f"class {name}", 1)
        apart.append(addition.model_copy(update={"inside": name, "new_class": beginning}))
    return apart


def joined(source: Source, additions: Sequence[Addition]) -> Source:
    """The file with the tests. It is rewritten once for them all, since that is slow for a long file."""
    groups: dict[tuple[str, str, str], list[Addition]] = {}
    for addition in additions:
        groups.setdefault((addition.inside, addition.after, addition.new_class), []).append(addition)
    new_tests: list[NewTests] = []
    for (inside, after, new_class), group in groups.items():
        parts = [split_imports(addition.code) for addition in group]
        imports = "".join(f"{ast.unparse(node)}\n" for statements, _ in parts for node in statements)
        definitions = ("\n" if inside else "\n\n").join(code for _, code in parts)
        if new_class:
            body = "".join(f"    {line}" if line.strip() else line for line in definitions.splitlines(keepends=True))
            new_tests.append(NewTests(f"{imports}{new_class}\n{body}"))
        else:
            new_tests.append(NewTests(imports + definitions, inside, after))
    return add_all_tests(source, new_tests)[0]
