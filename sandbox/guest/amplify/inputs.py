"""Changes one named input of an action: a field of a request, an option of a command line, or a keyword."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any, Iterator
from urllib.parse import quote

from .programs import Program, expression, keyword, last_name, set_keyword, unparse
from .scope import Scope

METHODS = ("get", "post", "put", "patch", "delete")
_UPLOADS = {
    "django": '__("django.core.files.uploadedfile:SimpleUploadedFile")("notes.txt", b"Some notes")',
    "werkzeug": '(__("io:BytesIO")(b"Some notes"), "notes.txt")',
}


def client_kind(value: Any) -> str:
    """ "django", "werkzeug" or "httpx" for a test client, and else empty."""
    for kind in type(value).__mro__:
        package = kind.__module__.partition(".")[0]
        if kind.__name__.endswith(("Client", "Session")) and package in ("django", "werkzeug"):
            return package
        if kind.__name__ in ("TestClient", "AsyncClient"):
            return "httpx"
    return ""


def request_of(program: Program, scope: Scope) -> tuple[Any, str] | None:
    """A new copy of the action's call and the kind of its client, if it is a request."""
    call: Any = program.call()
    if call is None or last_name(call) not in METHODS or not call.args or not isinstance(call.func, ast.Attribute):
        return None
    kind = client_kind(scope.value_of(call.func.value))
    return (call, kind) if kind else None


def payload_of(call: ast.Call) -> ast.expr | None:
    return keyword(call, "json") or keyword(call, "data") or (call.args[1] if len(call.args) > 1 else None)


def with_method(program: Program, scope: Scope, method: str) -> Iterator[Program]:
    request = request_of(program, scope)
    if request and method in METHODS and request[0].func.attr != method:
        call = request[0]
        call.func.attr = method
        if method in ("get", "delete"):
            call.args = call.args[:1]
            call.keywords = [each for each in call.keywords if each.arg not in ("json", "data", "content_type")]
        yield program.with_call(f"on {method}", call)


def with_fields(program: Program, scope: Scope, change: str, place: str, fields: dict[str, str]) -> Iterator[Program]:
    """`place` is "body", "json", "query" or "headers"."""
    request = request_of(program, scope)
    if request is None:
        return
    call, kind = request
    if place in ("body", "json") and call.func.attr in ("get", "delete"):
        place = "query"
    if place == "query" and kind == "django" and call.func.attr != "get":
        pairs = "&".join(f"{key}={quote(code.strip(chr(34)))}" for key, code in fields.items())
        call.args[0] = ast.BinOp(call.args[0], ast.Add(), ast.Constant(f"?{pairs}"))
    elif place == "headers" and all(key.isupper() for key in fields):  # as WSGI names them
        for key, code in fields.items():
            set_keyword(call, key, expression(code))
    else:
        mapping = _mapping_for(call, kind, place)
        for key, code in fields.items():
            _set_item(mapping, key, code)
    yield program.with_call(change, call)


def with_upload(program: Program, scope: Scope, key: str) -> Iterator[Program]:
    posting = next(with_method(program, scope, "post"), program) if ".get(" in program.action else program
    request = request_of(posting, scope)
    if request and request[1] in _UPLOADS:
        yield from with_fields(posting, scope, "with an upload", "body", {key: _UPLOADS[request[1]]})


def _mapping_for(call: ast.Call, kind: str, place: str) -> ast.Dict:
    if place == "headers" or (place == "query" and kind != "django"):
        name = "headers" if place == "headers" else {"werkzeug": "query_string", "httpx": "params"}[kind]
        old = keyword(call, name)
    else:
        old = payload_of(call)
        is_json = bool(keyword(call, "json")) or (old is None and place == "json" and kind != "django")
        name = "json" if is_json else "data"
        if old is None and place == "json" and kind == "django":
            set_keyword(call, "content_type", ast.Constant("application/json"))
    if isinstance(old, ast.Dict):
        return old
    new = ast.Dict([None], [old]) if old else ast.Dict([], [])
    if old in call.args:
        call.args[1] = new
    else:
        set_keyword(call, name, new)
    return new


def _set_item(mapping: ast.Dict, key: str, code: str) -> None:
    for inner in ast.walk(mapping):
        if isinstance(inner, ast.Dict):
            for index, known in enumerate(inner.keys):
                if getattr(known, "value", None) == key:
                    inner.values[index] = expression(code)
                    return
    while len(mapping.values) == 1 and mapping.keys[0] and isinstance(mapping.values[0], ast.Dict):
        mapping = mapping.values[0]  # as in {"user": {...}}
    mapping.keys.append(ast.Constant(key))
    mapping.values.append(expression(code))


def without_fields(program: Program, only: str | None = None) -> Iterator[Program]:
    """Each with one key of the action's mappings left out."""
    call = program.call()
    count = sum(len(node.keys) for node in ast.walk(call) if isinstance(node, ast.Dict)) if call else 0
    for number in range(count):
        call = program.call()
        assert call
        items = [(node, at) for node in ast.walk(call) if isinstance(node, ast.Dict) for at in range(len(node.keys))]
        mapping, index = items[number]
        key = getattr(mapping.keys[index], "value", None)
        if isinstance(key, str) and only in (None, key):
            del mapping.keys[index], mapping.values[index]
            yield program.with_call(f"without {key}", call)


def without_key(program: Program, scope: Scope, key: str) -> Iterator[Program]:
    """For a payload that is not written out in the request."""
    call = program.call()
    payload = call and keyword(call, "json")
    if call and payload and not isinstance(payload, ast.Dict) and key in (scope.value_of(payload) or ()):
        name = scope.free_name("payload")
        set_keyword(call, "json", ast.Name(name))
        steps = (*program.steps, f"{name} = dict({unparse(payload)})", f'del {name}["{key}"]')
        yield replace(program.with_call(f"without {key}", call), steps=steps)


def with_option(program: Program, change: str, name: str, code: str) -> Iterator[Program]:
    """For an action that has a command line, as a list of words."""
    call = program.call()
    lists = [node for node in ast.walk(call) if isinstance(node, (ast.List, ast.Tuple))] if call else []
    if call and not lists and last_name(call) == "invoke" and len(call.args) == 1:
        lists = [ast.List([], ast.Load())]
        call.args += lists
    if not call or not lists or code == "None":
        return
    parameter = _parameter(name, code.strip('"'))
    flag = _flag(parameter, name, on=code != "False")
    words = lists[0].elts
    value = expression(code)
    value = value.elts[0] if isinstance(value, (ast.List, ast.Tuple)) and value.elts else value
    is_unknown = parameter is None and _running_command() is not None
    if (
        is_unknown
        or getattr(value, "value", "") == ""
        or not isinstance(value, ast.Constant)
        or any(getattr(word, "value", None) == flag for word in words)
    ):
        return
    rivals = [opt for each in getattr(_running_command(), "params", ()) if each.name == name for opt in each.opts]
    if any(getattr(word, "value", None) in rivals for word in words):
        return
    is_switch = getattr(parameter, "is_flag", isinstance(value.value, bool))
    if flag:
        words.append(ast.Constant(flag))
        change = f"with {flag.lstrip('-')} option"
    if not is_switch:
        if isinstance(value.value, bool):
            return
        choices = getattr(getattr(parameter, "type", None), "choices", None)
        words.append(ast.Constant(str(choices[-1] if choices and value.value not in choices else value.value)))
    yield program.with_call(change, call)


def is_unanswered(program: Program, output: str) -> bool:
    """Whether a command has asked before acting, and got no answer."""
    return "[y/" in output.lower() and "input=" not in program.action


def with_answers(program: Program) -> Iterator[Program]:
    for answer, change in (("y\n", "when confirmed"), ("n\n", "when declined")):
        call = program.call()
        if call and last_name(call) == "invoke":
            set_keyword(call, "input", ast.Constant(answer))
            yield program.with_call(change, call)


def _running_command() -> Any:
    for module in ("click", "typer._click.globals"):  # Typer has its own copy
        with suppress(Exception):
            return sys.modules[module].get_current_context().command
    return None


def _parameter(name: str, value: str) -> Any:
    """Several switches may set one name."""
    named = [each for each in getattr(_running_command(), "params", ()) if each.name == name]
    chosen = [each for each in named if getattr(each, "flag_value", None) == value]
    return next(iter(chosen + named), None)


def _flag(parameter: Any, name: str, *, on: bool) -> str:
    """Empty for a positional argument. click knows its own options; for the others, this is the usual spelling."""
    if parameter is None:
        return f"--{'' if on else 'no-'}{name.replace('_', '-')}"
    longest = max(parameter.opts if on or not parameter.secondary_opts else parameter.secondary_opts, key=len)
    return longest if longest.startswith("-") else ""


def with_argument(program: Program, change: str, position: int | None, name: str, code: str) -> Iterator[Program]:
    call = program.call()
    if call is None or not name.isidentifier():
        return
    if position is not None and position < len(call.args):
        call.args[position] = expression(code)
    else:
        set_keyword(call, name, expression(code))
    yield program.with_call(change, call)
