"""Requests that lead to the target's views, from the app's own table of routes."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import inspect
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, product
from typing import Any, Iterator

from . import inputs
from .programs import Program, expression, keyword, set_keyword, unparse
from .scope import Scope
from .sign_in import CREDENTIALS
from .target import Function
from .values import Values

_PARAMETER = re.compile(r"<(?:[^<>]*:)?(\w+)>|\{(\w+)(?::\w+)?\}")
_MOST_ADDRESSES = 3
_NO_SUCH_ROW, _NO_SUCH_NAME = "999", '"unknown"'


@dataclass
class Route:
    view: Any
    methods: list[str]
    parameters: list[str]
    pattern: str = ""  # with each parameter as {name}
    name: str = ""  # for Django's `reverse`
    numbers: tuple[str, ...] = ()  # the parameters that take only digits


def requests(base: Program, scope: Scope, values: Values, function: Function) -> Iterator[Program]:
    client, kind, app = _client(scope)
    if not client:
        return
    for route in _routes(kind, app):
        methods = _methods_that_reach(route, function, scope)
        for address, absent in islice(_addresses(route, scope, values), _MOST_ADDRESSES if methods else 0):
            for method in methods:
                program = _request(base, scope, client, method, address)
                yield replace(program, changes=(f"with an unknown {absent}",)) if absent else program


def _client(scope: Scope) -> tuple[str, str, Any]:
    """Its code, its kind, and its app."""
    for code, client in scope.where(inputs.client_kind):
        return code, inputs.client_kind(client), _app_of(client)
    for code, app in scope.where(lambda thing: thing.url_map):
        return f"{code}.test_client()", "werkzeug", app
    return "", "", None


def _app_of(client: Any) -> Any:
    transport = getattr(client, "_transport", None)
    return getattr(client, "application", None) or getattr(client, "app", None) or getattr(transport, "app", None)


def routes_of(client: Any) -> list[Route]:
    return _routes(inputs.client_kind(client), _app_of(client))


def _request(base: Program, scope: Scope, client: str, method: str, address: str) -> Program:
    call: Any = expression(f"{client}.{method}({address})")
    earlier = scope.host.last_call(*inputs.METHODS)
    for name in CREDENTIALS:  # so that it is signed in as its host is
        if earlier and (value := keyword(earlier, name)):
            set_keyword(call, name, value)
    is_awaited = type(scope.things.get(client)).__name__ == "AsyncClient"
    return base.doing(f"await {unparse(call)}" if is_awaited else unparse(call))


@lru_cache(maxsize=1)
def _routes(kind: str, app: Any) -> list[Route]:
    with suppress(Exception):
        if kind == "django":
            return list(_django_routes(sys.modules["django.urls"].get_resolver().url_patterns, "", []))
        if kind == "werkzeug":
            return [_route(app.view_functions[r.endpoint], r.methods, r.rule) for r in app.url_map.iter_rules()]
        return list(_starlette_routes(app.routes, ""))
    return []


def _route(view: Any, methods: Any, pattern: str) -> Route:
    names = [found[1] or found[2] for found in _PARAMETER.finditer(pattern)]
    plain = _PARAMETER.sub(lambda found: f"{{{found[1] or found[2]}}}", pattern)
    numbers = tuple(name for name in names if f"<int:{name}>" in pattern or f"{{{name}:int}}" in pattern)
    return Route(
        view, [method for method in inputs.METHODS if method.upper() in methods], names, pattern=plain, numbers=numbers
    )


def _starlette_routes(routes: Any, prefix: str) -> Iterator[Route]:
    for route in routes:
        if hasattr(route, "effective_route_contexts"):  # an included router
            yield from _starlette_routes(route.effective_route_contexts(), prefix)
        elif getattr(route, "methods", None):
            yield _route(route.endpoint, route.methods, prefix + route.path)
        else:
            yield from _starlette_routes(getattr(route, "routes", ()), prefix + getattr(route, "path", ""))


def _django_routes(patterns: Any, namespace: str, outer: list[str]) -> Iterator[Route]:
    for each in patterns:
        names = [*outer, *each.pattern.regex.groupindex]
        if hasattr(each, "url_patterns"):
            inner = f"{namespace}{each.namespace}:" if each.namespace else namespace
            yield from _django_routes(each.url_patterns, inner, names)
        elif each.name and "format" not in names:
            converters: dict[str, Any] = getattr(each.pattern, "converters", {})
            numbers = tuple(name for name, kind in converters.items() if type(kind).__name__ == "IntConverter")
            yield Route(each.callback, list(inputs.METHODS), names, name=namespace + each.name, numbers=numbers)


def _methods_that_reach(route: Route, function: Function, scope: Scope) -> list[str]:
    owner, _, name = function.name.rpartition(".")
    view = route.view
    kind = getattr(view, "view_class", None) or getattr(view, "cls", None)
    if kind:
        if owner not in (base.__name__ for base in kind.__mro__ if scope.target.is_ours(base)):
            return []
        actions: dict[str, str] = getattr(view, "actions", None) or {m: m for m in route.methods if hasattr(kind, m)}
        handled = [method for method in actions if method in inputs.METHODS]
        return [method for method in handled if actions[method] == name] or handled[:2] * (name not in inputs.METHODS)
    code = getattr(inspect.unwrap(view), "__code__", None)
    if not code or (scope.target.files.get(code.co_filename), code.co_firstlineno) != (
        function.path,
        function.first_line,
    ):
        return []
    if not route.name:
        return route.methods
    said = {node.value for node in ast.walk(function.node) if isinstance(node, ast.Constant)}
    return [method for method in route.methods if method in ("get", "post") or method.upper() in said]


def _addresses(route: Route, scope: Scope, values: Values) -> Iterator[tuple[str, str]]:
    """Each with the parameter, if any, that names something which does not exist."""
    options = [_arguments(name, route, scope, values) for name in route.parameters]
    for chosen in sorted(product(*map(enumerate, options)), key=lambda each: sum(rank for rank, _ in each)):
        codes = [code for _, code in chosen]
        absent = [name for name, code in zip(route.parameters, codes) if code in (_NO_SUCH_ROW, _NO_SUCH_NAME)]
        what = absent[0].replace("pk", "id") if absent else ""
        if route.name:
            arguments = f", args=[{', '.join(codes)}]" if codes else ""
            yield f'__("django.urls:reverse")("{route.name}"{arguments})', what
            continue
        address = route.pattern
        for name, code in zip(route.parameters, codes):
            node = expression(code)
            address = address.replace(
                f"{{{name}}}", str(node.value) if isinstance(node, ast.Constant) else f"{{{code}}}"
            )
        yield (f'f"{address}"' if "{" in address else f'"{address}"'), what


def _arguments(name: str, route: Route, scope: Scope, values: Values) -> list[str]:
    """As `post_id` is filled by `post.id`, and `pk` or `slug` by that of an object of the kind that the view shows."""
    owner, _, field = name.rpartition("_")
    found = [
        code for code in scope.things if code.rpartition(".")[2] == name and not scope.is_subject(scope.things[code])
    ]
    is_number = field in ("id", "pk") or name in route.numbers
    written = unparse(scope.host.definition)
    for code, thing in scope.where(scope.is_subject):
        kind = type(thing).__name__.lower()
        is_meant = owner.replace("_", "") in kind + code.rpartition(".")[2] if owner else _shows(route, type(thing))
        if is_meant and hasattr(thing, field):
            value = getattr(thing, field)
            is_written = isinstance(value, str) and repr(value) in written
            found.insert(0, f'"{value}"' if is_written else f"{code}.{field}")
        elif not is_number and getattr(thing, name, None):
            found.append(f"{code}.{name}")
    keys = scope.where(lambda thing: type(thing) in (str, int))
    found += [code for code, _ in keys if code.rpartition("_")[2] in ("id", "name", "slug", field)]
    found += [code for code in values.seen(name) if code.strip('"') in written][:1]  # others are made anew each time
    found += [] if found or not is_number else ["1"]
    return [*found[:2], _NO_SUCH_ROW if is_number else _NO_SUCH_NAME]


def _shows(route: Route, kind: type) -> bool:
    view: Any = getattr(route.view, "view_class", None) or getattr(route.view, "cls", None)
    serialised = getattr(getattr(view, "serializer_class", None), "Meta", None)
    models = [getattr(each, "model", None) for each in (view, getattr(view, "queryset", None), serialised)]
    if any(models):
        return kind in models
    words = f"{route.name} {route.pattern} {getattr(view or route.view, '__name__', '')}"
    return kind.__name__.lower() in words.lower().replace("_", "").replace("-", "")
