"""A host is a test of the suite. It lends its fixtures, set-up and decorators, and its body gives programs."""

from __future__ import annotations

import ast
import copy
import inspect
import textwrap
from contextlib import contextmanager
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any, Generator, Iterator

from ..unit.assertions import literal
from ..unit.names import refer, resolve
from .programs import Program, expression, last_name, unparse

_SAYS_NOTHING = ("len", "str", "list", "set", "sorted", "dict", "bool", "int", "isinstance", "repr", "type", "json")
_EXPECTING = ("raises", "warns", "deprecated_call", "subTest")
_CHANGING = ("post", "put", "patch", "delete", "invoke")


class Unusable(Exception):
    pass


class Host:
    def __init__(self, test: str, item: Any) -> None:
        self.test = test
        self.item = item
        path, *classes, name = test.partition("[")[0].split("::")
        owner: Any = getattr(item, "cls", None)
        members: dict[str, Any] = dict(getattr(owner or getattr(item, "module", None), "__dict__", {}))
        function: Any = members.get(name)
        function = inspect.unwrap(function) if function else None
        if not isinstance(function, FunctionType) or function.__qualname__ != ".".join([*classes, name]):
            raise Unusable  # it is inherited or generated, so there is no place beside it
        if function.__closure__ or not function.__code__.co_filename.endswith(path):
            raise Unusable
        if owner and owner.__subclasses__():
            raise Unusable  # each subclass would run a new test too, with its own set-up
        self._function = function
        self.code = function.__code__
        self.names: dict[str, Any] = function.__globals__
        lines, first = inspect.getsourcelines(function)
        tree: Any = ast.parse("if 1:\n" + "".join(lines) if classes else "".join(lines))
        ast.increment_lineno(tree, first - 2 if classes else first - 1)
        self.definition = tree.body[0].body[0] if classes else tree.body[0]
        self.is_async = isinstance(self.definition, ast.AsyncFunctionDef)
        self._body = _with_values(self.definition.body, _cases(item))

    def name_of(self, thing: Any) -> str | None:
        """Code for a class or function: the name that the file has for it, or else an import."""
        for name, value in self.names.items():
            if value is thing and name.isidentifier():
                return name
        return refer(thing)

    def member_of(self, module: Any, name: str) -> str | None:
        """Code for something that a module defines."""
        thing = getattr(module, name, None)
        for own, value in self.names.items():
            if own.isidentifier() and (value is thing or value is module):
                return own if value is thing else f"{own}.{name}"
        return None if thing is None or name.startswith("_") else refer(thing) or f'__("{module.__name__}:{name}")'

    @cached_property
    def programs(self) -> list[tuple[range, Program]]:
        """One for each statement that calls something, with that statement's lines."""
        found: list[tuple[range, Program]] = []
        for statement, steps, action in _actions(self._body, ()):
            found.append((range(statement.lineno, (statement.end_lineno or 0) + 1), _inlined(self.test, steps, action)))
        return found

    def whole(self) -> Program:
        steps = tuple(step for statement in self._body for step in _steps(statement))
        return Program(self.test, steps, "None", len(steps))

    def last_call(self, *names: str) -> Any:
        """A copy of its last call of a function with one of these names, as a model for a new one."""
        calls = (program.call() for _, program in reversed(self.programs))
        return next((call for call in calls if call and call.args and last_name(call) in names), None)

    @property
    def fixtures(self) -> list[str]:
        """Not what its class or module is parametrised by: pytest refuses a test that lacks such a parameter."""
        information = getattr(self.item, "_fixtureinfo", None)
        cases = {name for mark in self.item.iter_markers("parametrize") for name in _parameters(mark)}
        return [name for name in getattr(information, "argnames", ()) if name not in cases]

    def leave_out(self, fixtures: tuple[str, ...]) -> None:
        """For its next run. pytest sets up no fixture that has a value already."""
        information = self.item._fixtureinfo
        needed = [name for name in information.initialnames if name not in fixtures]
        for name in needed:  # the list grows as it is read
            for definition in information.name2fixturedefs.get(name, ()):
                needed += [each for each in definition.argnames if each not in needed]
        self.item._initrequest()
        self.item.funcargs.update({name: None for name in self.item.fixturenames if name not in needed})

    @contextmanager
    def running(self, body: str, **names: Any) -> Generator[None, None, None]:
        """While this lasts, the test has that body."""
        header = f"{'async ' if self.is_async else ''}def test({unparse(self.definition.args)}):\n"
        module = compile(header + textwrap.indent(body, "    "), "<program>", "exec", dont_inherit=True)
        codes = [constant for constant in module.co_consts if isinstance(constant, CodeType)]
        self.names.update(names, __=resolve)
        self._function.__code__ = codes[-1]
        try:
            yield
        finally:
            self._function.__code__ = self.code


def _cases(item: Any) -> dict[str, Any]:
    """What its own `parametrize` marks give it."""
    found: dict[str, Any] = {}
    for mark in item.own_markers:
        if mark.name == "parametrize":
            if mark.kwargs.get("indirect") or not mark.args:
                raise Unusable
            found.update({name: item.callspec.params[name] for name in _parameters(mark)})
    return found


def _parameters(mark: Any) -> list[str]:
    names = mark.args[0] if mark.args else mark.kwargs["argnames"]
    return names.replace(",", " ").split() if isinstance(names, str) else list(names)


def _with_values(body: list[ast.stmt], given: dict[str, Any]) -> list[ast.stmt]:
    """A parametrised test becomes the plain test of one of its cases."""

    class Substitute(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            if node.id not in given:
                return node
            code = literal(given[node.id])
            if code is None or not isinstance(node.ctx, ast.Load):
                raise Unusable
            return ast.copy_location(expression(code), node)

        def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
            self.generic_visit(node)
            is_plain = isinstance(node.value, ast.Constant) and node.conversion == -1 and not node.format_spec
            return ast.Constant(str(getattr(node.value, "value", ""))) if is_plain else node

    return [Substitute().visit(copy.deepcopy(statement)) for statement in body]


def _actions(body: list[ast.stmt], steps: tuple[str, ...]) -> Iterator[tuple[ast.stmt, tuple[str, ...], ast.expr]]:
    for statement in body:
        if isinstance(statement, (ast.With, ast.AsyncWith)):
            yield from _actions(statement.body, (*steps, *_header(statement)))
        elif isinstance(statement, (ast.Expr, ast.Assign, ast.AnnAssign, ast.Assert)):
            action = _main_call(statement)
            if action is not None:
                yield statement, steps, action
        steps = (*steps, *_steps(statement))


def _header(statement: ast.With | ast.AsyncWith) -> list[str]:
    kept = [item for item in statement.items if not _is_expectation(item.context_expr)]
    if not kept:
        return []
    word = "async with" if isinstance(statement, ast.AsyncWith) else "with"
    return [f"{word} {', '.join(map(unparse, kept))}:"]


def _is_expectation(node: ast.AST) -> bool:
    return last_name(node) in _EXPECTING or last_name(node).startswith("assert")


def _steps(statement: ast.stmt) -> list[str]:
    """What is left of a statement without its assertions."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return []
    if isinstance(statement, ast.Assert) or (isinstance(statement, ast.Expr) and _is_expectation(statement.value)):
        action = _main_call(statement)
        return [unparse(action)] if action is not None and last_name(action) in _CHANGING else []
    if isinstance(statement, (ast.With, ast.AsyncWith)):
        if any("aises" in last_name(item.context_expr) for item in statement.items):
            return []
        inner = [step for each in statement.body for step in _steps(each)]
        header = _header(statement)
        if not inner or not header:
            return inner
        return ["\n".join([*header, textwrap.indent("\n".join(inner), "    ")])]
    return [unparse(statement)]


def _main_call(node: ast.AST) -> ast.expr | None:
    """The outermost call that does more than check or convert."""
    call = node.value if isinstance(node, ast.Await) else node
    if isinstance(call, ast.Call) and not _is_expectation(call) and last_name(call) not in _SAYS_NOTHING:
        assert isinstance(node, ast.expr)
        return node
    if isinstance(node, (ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)):
        return None
    return next(filter(None, map(_main_call, ast.iter_child_nodes(node))), None)


def _inlined(test: str, steps: tuple[str, ...], action: ast.expr) -> Program:
    """A URL or payload that only the action uses is written into it, where it can be varied."""
    kept = list(steps)
    values: dict[str, ast.expr] = {}
    used = [node.id for node in ast.walk(action) if isinstance(node, ast.Name)]
    for index in reversed(range(len(steps))):
        name, _, code = steps[index].partition(" = ")
        is_data = code[:1] in ("{", "[", "'", '"') or code[:2] in ("f'", 'f"')
        if is_data and used.count(name) == 1 and not any(name in later for later in steps[index + 1 :]):
            values[name] = expression(code)
            del kept[index]

    class Inline(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return values.get(node.id, node)

    return Program(test, tuple(kept), unparse(Inline().visit(copy.deepcopy(action))), len(kept))
