"""Turns TestCase classes into plain pytest classes. One that needs more of unittest is left whole."""

import ast
import re
import unittest
from collections.abc import Iterator, Sequence

from ...code import editor
from ...code.source import Source
from ...code.syntax import Definition, Function, called
from ...code.text import Node, Span
from .assertions import context_manager_for, statement_for

Replacement = tuple[Node | Span, str]

_HOOKS = {
    "setUp": "setup_method",
    "tearDown": "teardown_method",
    "setUpClass": "setup_class",
    "tearDownClass": "teardown_class",
}
_MARKS = {
    "skip": "skip(reason={0})",
    "skipIf": "skipif({0}, reason={1})",
    "skipUnless": "skipif(not {0}, reason={1})",
    "expectedFailure": "xfail(strict=True)",
}
_OF_UNITTEST = {name for name in dir(unittest.TestCase) if name[0] != "_"} | {"_testMethodName", "__init__"}
_CALL_TO_PARENT = re.compile(r"(?:super\(.*?\)|[\w.]*TestCase)\.(\w+)\((?:self)?\)")
_MAIN_BLOCK = re.compile(r"if __name__ == '__main__':\s+[\w.]*main\(.*\)")


class _NoCounterpart(Exception):
    """Names what a class uses that pytest has no plain counterpart for."""


def migrate(source: Source) -> tuple[Source, list[str]]:
    """The new file, and why any class was left as it was. Raises EditError."""
    source.require_valid()
    replacements: list[Replacement] = []
    moved: list[ast.ClassDef] = []
    left: list[str] = []
    for family in _families(source):
        try:
            replacements += list(_Rewriter(source, family).replacements())
        except _NoCounterpart as used:
            left.append(f"{source.path}::{family[0].name} uses {used}")
        else:
            moved += family
    if not moved:
        return source, left
    # An edit makes new nodes, so the classes are found again by their places in the file.
    indexes = [source.module.body.index(node) for node in moved]
    source = editor.replace(source, *replacements)
    source = editor.remove(source, _needless_statements(source, indexes, with_main=not left))
    source = editor.remove_bases(source, _test_case_bases(source, indexes))
    written = "\n".join(new for _, new in replacements)
    for module in ("pytest", "re"):
        if re.search(rf"\b{module}\.[a-z]+\b", written) and module not in source.imports:
            source = editor.add_imports(source, f"import {module}")
    return editor.remove_unused_imports(source, ["unittest", "TestCase", "main", *_MARKS]), left


def _families(source: Source) -> list[list[ast.ClassDef]]:
    """Classes that inherit from one another go together, or not at all."""
    families: list[list[ast.ClassDef]] = []
    for node in source.module.body:
        if isinstance(node, ast.ClassDef):
            related = [family for family in families if _inherits_from_any(node, family)]
            families = [family for family in families if family not in related]
            merged = [member for family in related for member in family]
            families.append([*merged, node])
    return [family for family in families if any(map(_names_a_test_case, family))]


def _inherits(node: ast.ClassDef, parent: ast.ClassDef) -> bool:
    return parent.name in map(ast.unparse, node.bases)


def _inherits_from_any(node: ast.ClassDef, family: Sequence[ast.ClassDef]) -> bool:
    return any(_inherits(node, member) for member in family)


def _names_a_test_case(node: ast.ClassDef) -> bool:
    return any(ast.unparse(base).endswith("TestCase") for base in node.bases)


def _is_test_case(source: Source, base: ast.expr) -> bool:
    first, *rest = ast.unparse(base).split(".")
    return ".".join([source.imports.get(first, first), *rest]) == "unittest.TestCase"


def _test_case_bases(source: Source, indexes: Sequence[int]) -> list[ast.expr]:
    found: list[ast.expr] = []
    for index in indexes:
        node = source.module.body[index]
        assert isinstance(node, ast.ClassDef)
        found += [base for base in node.bases if _is_test_case(source, base)]
    return found


def _needless_statements(source: Source, indexes: Sequence[int], *, with_main: bool) -> list[ast.stmt]:
    """Calls to a hook that a class of this file has are renamed by now, so only those to unittest's own are left."""
    body = source.module.body
    found: list[ast.stmt] = []
    for index in indexes:
        found += [node for node in ast.walk(body[index]) if isinstance(node, ast.stmt) and _is_needless(node, set())]
    if with_main and _MAIN_BLOCK.fullmatch(ast.unparse(body[-1])):
        found.append(body[-1])
    return found


def _is_needless(node: ast.AST, inherited: set[str]) -> bool:
    """It sets `maxDiff`, or calls a hook of unittest's own, which does nothing."""
    if not isinstance(node, ast.Expr | ast.Assign):
        return False
    code = ast.unparse(node)
    call = _CALL_TO_PARENT.fullmatch(code)
    return code.startswith(("maxDiff =", "self.maxDiff =")) or bool(call and call[1] in _HOOKS.keys() - inherited)


def _new_name(node: ast.ClassDef, family: Sequence[ast.ClassDef]) -> str:
    """pytest finds a plain class by its name."""
    has_tests = any(isinstance(member, Function) and member.name.startswith("test") for member in node.body)
    is_child = _inherits_from_any(node, family)
    is_parent = any(_inherits(other, node) for other in family)
    holds_tests = has_tests or (is_child and not is_parent)
    if node.name.startswith("Test") or not node.bases or not holds_tests:
        return node.name
    return "Test" + re.sub(r"_?Test(?:Case)?s?$", "", node.name)


def _call_on_self(node: ast.AST) -> ast.Call | None:
    """The node, if it calls one of unittest's methods."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=name)) if name in _OF_UNITTEST:
            return node
        case _:
            return None


class _Rewriter:
    """Finds what to replace in one family of classes."""

    def __init__(self, source: Source, family: Sequence[ast.ClassDef]) -> None:
        self._source = source
        self._family = family
        self._names = {node.name: _new_name(node, family) for node in family}
        self._inherited: set[str] = set()  # methods that the class at hand may inherit from this file
        self._caught: set[str] = set()  # names that the method at hand gives to what `assertRaises` caught

    def replacements(self) -> Iterator[Replacement]:
        for owner in self._family:
            yield from self._of_class(owner)

    def _of_class(self, owner: ast.ClassDef) -> Iterator[Replacement]:
        source = self._source
        bases = [base for base in owner.bases if not _is_test_case(source, base)]
        for base in bases:
            name = source.of(base)
            if name not in (*self._names, "object"):
                raise _NoCounterpart(f"the base {name}")
            yield base, self._names.get(name, name)
        yield source.name_span(owner), self._names[owner.name]
        yield from self._marks(owner)
        self._inherited = set()
        for other in self._family:
            if bases and other is not owner:
                self._inherited |= {member.name for member in other.body if isinstance(member, Function)}
        for member in owner.body:
            if isinstance(member, Function):
                yield from self._of_method(member)

    def _of_method(self, method: Function) -> Iterator[Replacement]:
        if isinstance(method, ast.AsyncFunctionDef) or method.name in _OF_UNITTEST - _HOOKS.keys():
            raise _NoCounterpart(f"its own {method.name}")
        if method.name in _HOOKS:
            yield self._source.name_span(method), _HOOKS[method.name]
        self._caught = set()
        for node in ast.walk(method):
            if isinstance(node, ast.withitem) and node.optional_vars and _call_on_self(node.context_expr):
                self._caught.add(self._source.of(node.optional_vars))
        yield from self._marks(method)
        yield from self._within(method)

    def _marks(self, node: Definition) -> Iterator[Replacement]:
        source = self._source
        for mark in node.decorator_list:
            first, *rest = source.of(mark.func if isinstance(mark, ast.Call) else mark).split(".")
            name = ".".join([source.imports.get(first, ""), *rest]).removeprefix("unittest.")
            if name not in _MARKS:
                continue
            arguments = [*mark.args, *(each.value for each in mark.keywords)] if isinstance(mark, ast.Call) else []
            if len(arguments) < _MARKS[name].count("{"):
                raise _NoCounterpart(f"{name} with no reason")
            texts = [source.of(argument) for argument in arguments]
            if name == "skipUnless" and isinstance(arguments[0], ast.BoolOp | ast.Compare | ast.IfExp):
                texts[0] = f"({texts[0]})"
            yield mark, "pytest.mark." + _MARKS[name].format(*texts)

    def _within(self, owner: ast.AST) -> Iterator[Replacement]:
        source = self._source
        for node in ast.iter_child_nodes(owner):
            if _is_needless(node, self._inherited):
                continue
            if isinstance(node, ast.Expr) and (call := _call_on_self(node.value)) and called(call) not in _HOOKS:
                yield node, self._statement(node, call)
            elif isinstance(owner, ast.withitem) and (call := _call_on_self(node)):
                manager = context_manager_for(source, call)
                if manager is None:
                    raise _NoCounterpart(called(call))
                yield call, manager
            elif isinstance(node, ast.Attribute):
                yield from self._of_attribute(node)
            elif isinstance(node, ast.Name) and self._names.get(node.id, node.id) != node.id:
                yield node, self._names[node.id]
            else:
                yield from self._within(node)

    def _of_attribute(self, node: ast.Attribute) -> Iterator[Replacement]:
        owner = self._source.of(node.value)
        if node.attr == "exception" and owner in self._caught:
            yield self._source.name_span(node), "value"
        elif node.attr in _HOOKS:
            yield self._source.name_span(node), _HOOKS[node.attr]
        elif owner in ("self", "cls") and node.attr in _OF_UNITTEST:
            raise _NoCounterpart(node.attr)
        yield from self._within(node)

    def _statement(self, node: ast.Expr, call: ast.Call) -> str:
        new = statement_for(self._source, node, call)
        comment = re.search(r"#[^\n'\"]*\n", self._source.of(node))
        if new is None or (comment and comment[0] not in new):
            raise _NoCounterpart(f"{called(call)} at line {node.lineno}")
        for name in self._caught:
            new = re.sub(rf"\b{re.escape(name)}\.exception\b", f"{name}.value", new)
        return new
