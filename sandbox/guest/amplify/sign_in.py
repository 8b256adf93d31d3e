"""Ways past a view's guard: those that other tests of the same file take, and those that the framework has."""

from __future__ import annotations

import ast
import builtins
import inspect
import sys
from functools import lru_cache
from itertools import islice
from typing import Any, Iterator

from . import inputs, orm
from .programs import Program, keyword, last_name, loads, set_keyword, unparse
from .scope import Scope

CREDENTIALS = ("headers", "HTTP_AUTHORIZATION", "auth", "cookies")
_WORDS = ("login", "log_in", "signin", "sign_in", "authenticate", "credentials", "admin")
_MOST_BORROWED = 3


def signed_in(program: Program, scope: Scope) -> Iterator[Program]:
    request = inputs.request_of(program, scope)
    if request:
        yield from _as_a_user(program, scope, unparse(request[0].func.value), request[1])
        yield from islice(_as_other_tests_do(program, scope), _MOST_BORROWED)


def _as_a_user(program: Program, scope: Scope, client: str, kind: str) -> Iterator[Program]:
    scope, rows = scope.with_rows()
    for user, _ in islice(scope.where(orm.is_user), 2):
        if any(user in step and _signs_in(step.partition("(")[0]) for step in program.steps):
            continue
        steps = [rows[user]] if user in rows else []
        if kind == "django":
            is_api = hasattr(scope.things.get(client), "force_authenticate")
            steps.append(f"{client}.{'force_authenticate' if is_api else 'force_login'}({user})")
        elif "flask_login" in sys.modules and client in scope.things:
            steps.append(f'with {client}.session_transaction() as session:\n    session["_user_id"] = {user}.get_id()')
        else:
            return
        yield program.after(f"as {user.rpartition('.')[2]}", *steps)


def _as_other_tests_do(program: Program, scope: Scope) -> Iterator[Program]:
    known = {*scope.host.names, *scope.things, *dir(builtins), *scope.host.fixtures, "self"}
    seen = set(program.steps)
    for name, value, step in _ways_in(sys.modules[scope.host.names["__name__"]]):
        code = unparse(value)
        call = program.call()
        if call is None or code in seen or code in program.action or not loads(code) <= known:
            continue
        seen.add(code)
        own = [node for node in ast.walk(value) if isinstance(node, ast.Attribute) and unparse(node.value) == "self"]
        if any(scope.value_of(node) is None for node in own):  # another class has it
            continue
        if step:
            yield program.after("", code)
        else:
            set_keyword(call, name, value)
            yield program.with_call("", call)


@lru_cache(maxsize=None)
def _ways_in(module: Any) -> list[tuple[str, ast.expr, bool]]:
    """Each is a keyword of a request with its value, or else a step."""
    found: list[tuple[str, ast.expr, bool]] = []
    for function in ast.walk(ast.parse(inspect.getsource(module))):
        if not isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        named = {unparse(node.targets[0]): node.value for node in ast.walk(function) if isinstance(node, ast.Assign)}
        for node in ast.walk(function):
            if isinstance(node, ast.Expr) and _signs_in(last_name(node.value)):
                found.append(("", node.value, True))
            elif isinstance(node, ast.Call) and last_name(node) in inputs.METHODS:
                given = [(name, keyword(node, name)) for name in CREDENTIALS]
                found += [(name, named.get(unparse(value), value), False) for name, value in given if value]
    return found


def _signs_in(name: str) -> bool:
    return any(word in name for word in _WORDS) and not name.startswith("assert")
