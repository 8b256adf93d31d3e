"""What a request or a command line is called, in the project's own words, for the name of its test."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import re
from contextlib import suppress
from typing import Any

from . import inputs, routes
from .programs import Program, last_name
from .scope import Scope


def entry_of(program: Program, scope: Scope, result: Any) -> str:
    """Empty for a call of a function."""
    request = inputs.request_of(program, scope)
    if request:
        call, method = request[0], request[0].func.attr
        name, methods = _endpoint(scope.value_of(call.func.value), scope.value_of(call.args[0]), method, result)
        is_plain = method == "get" or name.startswith(method) or methods == 1
        return name if is_plain else f"{name} {method}"
    call = program.call()
    if call and call.args and last_name(call) == "invoke":
        return _command(scope.value_of(call.args[0]), call)
    return ""


def _endpoint(client: Any, address: Any, method: str, response: Any) -> tuple[str, int]:
    """Its name, and how many methods it takes; 0 if that is not known."""
    path = str(address).partition("?")[0]
    with suppress(Exception):
        if response.resolver_match.url_name and not getattr(response, "redirect_chain", None):
            return response.resolver_match.url_name, 0
    with suppress(Exception):
        rule, _ = client.application.url_map.bind("").match(path, method.upper(), return_rule=True)
        return rule.endpoint.rpartition(".")[2], len(rule.methods - {"HEAD", "OPTIONS"})
    for route in routes.routes_of(client):
        pattern = re.sub(r"\{\w+\}", "[^/]+", route.pattern)
        if method in route.methods and pattern and re.fullmatch(pattern, path):
            return getattr(route.view, "__name__", ""), len(route.methods)
    return " ".join([part for part in path.split("/") if part.replace("-", "").isalpha()][-2:]) or "index", 0


def _command(command: Any, call: ast.Call) -> str:
    words = [getattr(word, "value", "") for node in call.args[1:2] for word in getattr(node, "elts", ())]
    found: list[str] = []
    for word in words:
        if word in getattr(command, "commands", ()):
            command = command.commands[word]
            found.append(word)
    return " ".join(found) or getattr(command, "name", None) or str(next(iter(words), "")) or last_name(call.args[0])
