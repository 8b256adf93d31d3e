"""How a test can turn a condition: by its input, by the state of an object, or by a setting.

Each of these looks at the live frame in which the target has come to the condition.
"""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import inspect
import os
from contextlib import suppress
from types import FrameType
from typing import Any, Iterator

from ..unit.assertions import literal
from ..unit.names import path_of
from . import forms, inputs, orm
from .conditions import UNKNOWN, Operand, evaluate
from .programs import Program, expression, last_name, unparse
from .scope import Scope
from .target import Function
from .values import Values

PATCH = '__("unittest.mock:patch")'
_PLACES = {"headers": "headers", "META": "headers", "args": "query", "GET": "query", "query_params": "query"}
_NOT_INPUT = ("session", "cookies", "COOKIES")
_MOST_FIELDS = 4


class Levers:
    def __init__(self, program: Program, scope: Scope, values: Values, function: Function, frame: Any) -> None:
        self._program = program
        self._scope = scope
        self._values = values
        self._function = function
        self._frame = frame

    def turning(self, operand: Operand) -> Iterator[Program]:
        node, value = operand.node, operand.value
        name = _key_of(node) or last_name(node)
        if forms.fields_of(value):
            yield from self._form(value)
            return
        owner = evaluate(node.value, self._frame) if isinstance(node, ast.Attribute) else None
        kind = orm.fields(type(owner)).get(name, "") if orm.is_row(owner) else ""
        wanted = operand.wanted or ([] if value is UNKNOWN else self._values.unlike(name, value, kind))
        if operand.is_direct and _key_of(node) and value is None and not (operand.wanted or self._values.seen(name)):
            wanted = ['"1"']  # only its presence counts
        for code in wanted:
            if isinstance(node, ast.Name) and not self._function.takes(name, code):
                continue
            yield from self._by_value(name, value, code)
            if _key_of(node):
                yield from self._by_key(node, name, value, code)
            elif isinstance(node, ast.Attribute) and not callable(value):
                yield from self._by_attribute(node, owner, code)
            elif isinstance(node, ast.Name):
                yield from self._by_name(name, code, may_patch=operand.is_direct and not isinstance(value, str))
        if isinstance(node, ast.Attribute):
            yield from self._by_what_it_reads(owner, name)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            yield from self._by_what_it_reads(evaluate(node.func.value, self._frame), name)
        yield from self._by_other_object(value)

    def _by_value(self, name: str, value: Any, code: str) -> Iterator[Program]:
        """The value is one of the program's own literals, or part of one, as of a URL."""
        if type(value) not in (str, int, float) or value in ("", 0):
            return
        new = expression(code)
        text = str(new.value) if isinstance(new, ast.Constant) and new.value is not None else None

        def rewrite(old: Any) -> str | None:
            if type(old) is type(value) and old == value:
                return code if code != "None" else None
            if isinstance(old, str) and text is not None:
                for before in ("/", "="):
                    if f"{before}{value}/" in f"{old}/".replace("&", "/").replace("?", "/"):
                        return literal(old.replace(f"{before}{value}", before + text, 1))
                return literal(text) if old == str(value) else None
            return None

        yield from self._program.with_literal(lambda label: described(label or name, code), rewrite)

    def _by_key(self, node: Any, key: str, value: Any, code: str) -> Iterator[Program]:
        holder = node.func if isinstance(node, ast.Call) else node
        holder = getattr(holder, "value", holder)
        container = evaluate(holder, self._frame)
        change = described(key, code)
        if container is os.environ or last_name(node) == "getenv":
            yield self._program.after(change, f'with {PATCH}.dict(__("os:environ"), {key}={_text(code)}):')
        elif type(container).__name__ == "Config":
            for app, _ in self._scope.where(lambda thing: thing.config is container):
                yield self._program.after(change, f"with {PATCH}.dict({app}.config, {key}={code}):")
        elif last_name(holder) in ("FILES", "files"):
            yield from inputs.with_upload(self._program, self._scope, key)
        elif last_name(holder) not in _NOT_INPUT:
            if value:
                yield from inputs.without_fields(self._program, key)
                yield from inputs.without_key(self._program, self._scope, key)
            if last_name(holder) in ("POST", "form") and ".get(" in self._program.action:
                for posting in inputs.with_method(self._program, self._scope, "post"):
                    yield from inputs.with_fields(posting, self._scope, change, "body", {key: code})
                return
            place = _PLACES.get(last_name(holder), "body" if last_name(holder) in ("POST", "form") else "json")
            yield from self._as_input(key, code, place)

    def _as_input(self, name: str, code: str, place: str) -> Iterator[Program]:
        program, change = self._program, described(name, code)
        if inputs.request_of(program, self._scope):
            if code != "None":
                yield from inputs.with_fields(program, self._scope, change, place, {name: code})
        else:
            yield from inputs.with_option(program, change, name, code)
            if name in self._parameters_of_the_action():
                yield from inputs.with_argument(program, change, None, name, code)

    def _parameters_of_the_action(self) -> list[str]:
        call = self._program.call()
        with suppress(TypeError, ValueError):
            return list(inspect.signature(self._scope.value_of(call.func)).parameters) if call else []
        return []

    def _by_attribute(self, node: ast.Attribute, owner: Any, code: str) -> Iterator[Program]:
        name, change = node.attr, described(node.attr, code)
        if name.startswith("__"):
            return
        kind = type(owner).__name__
        if name == "method" and "Request" in kind:
            for method in (code.strip('"').lower(), "get", "post"):
                yield from inputs.with_method(self._program, self._scope, method)
        elif "Request" in kind or (isinstance(owner, type) and orm.is_model(owner)):
            return
        elif kind == "LazySettings":
            yield self._program.after(change, f'with __("django.test:override_settings")({name}={code}):')
        elif orm.is_row(owner) or (self._scope.is_subject(owner) and self._scope.code_of(owner)):
            yield from self._setting(owner, name, code)
        elif isinstance(node.value, ast.Name) and self._is_global(node.value.id):
            yield self._program.after(change, f'with {PATCH}("{self._dotted(node)}", {code}):')
        elif owner is not UNKNOWN:  # parsed from the input, as a form or a namespace of options is
            yield from self._as_input(name, code, "body" if forms.fields_of(owner) else "json")

    def _setting(self, owner: Any, name: str, code: str) -> Iterator[Program]:
        is_row = orm.is_row(owner)
        is_stored = name in orm.fields(type(owner)) if is_row else name in getattr(owner, "__dict__", ())
        if not is_stored or name.startswith("_") or name in ("id", "pk"):
            return
        related = orm.related_model(type(owner), name) if is_row else None
        if related and code != "None":
            code = next((other for other, _ in self._scope.where(lambda thing: isinstance(thing, related))), "")
        known = self._scope.code_of(owner)
        change = described(name, code)
        if code and known:
            saving = orm.saving(known, owner, {**self._scope.host.names, **self._scope.things})
            yield self._program.after(change, f"{known}.{name} = {code}", *saving)
        elif is_row and code and (query := self._scope.query(type(owner))):
            if orm.is_django(type(owner)):
                yield self._program.after(change, f"{query}.update({name}={code})")
            elif self._scope.session or hasattr(owner, "query"):
                saving = [f"{self._scope.session}.commit()"] if self._scope.session else []
                yield self._program.after(change, f'{query}.update({{"{name}": {code}}})', *saving)

    def _by_what_it_reads(self, owner: Any, name: str) -> Iterator[Program]:
        """A property or a method is turned by the fields that it reads."""
        member = inspect.getattr_static(type(owner), name, None)
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        if not self._scope.is_subject(owner) or not inspect.isfunction(function) or forms.fields_of(owner):
            return
        stored: dict[str, str] = (
            orm.fields(type(owner)) if orm.is_row(owner) else dict.fromkeys(getattr(owner, "__dict__", ()), "")
        )
        for field in [each for each in function.__code__.co_names if each in stored][:_MOST_FIELDS]:
            value = getattr(owner, field)
            if not orm.is_row(owner) and not isinstance(value, (bool, int, type(None))):
                continue
            constants = [
                each for each in function.__code__.co_consts[1:] if type(each) is type(value) and each != value
            ]
            for code in [*map(literal, constants[:2]), *self._values.unlike(field, value, stored[field])[:2]]:
                yield from self._setting(owner, field, code or "None")

    def stirring(self) -> Iterator[Program]:
        """For a method that has changed nothing: it may pass on one of its object's fields, which was the same."""
        call = self._program.call()
        if call and isinstance(call.func, ast.Attribute):
            yield from self._by_what_it_reads(self._scope.value_of(call.func.value), call.func.attr)

    def _by_name(self, name: str, code: str, *, may_patch: bool) -> Iterator[Program]:
        arguments = self._function.node.args
        positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args) if each.arg not in ("self", "cls")]
        call = self._program.call()
        if name in (*positional, *(each.arg for each in arguments.kwonlyargs)):
            if call and self._is_called_by(call):
                position = positional.index(name) if name in positional else None
                yield from inputs.with_argument(self._program, described(name, code), position, name, code)
            else:
                yield from self._as_input(name, code, "query")
        elif may_patch and self._is_global(name) and not callable(self._frame.f_globals[name]):
            yield self._program.after(described(name, code), f'with {PATCH}("{self._dotted(ast.Name(name))}", {code}):')

    def _by_other_object(self, value: Any) -> Iterator[Program]:
        known = self._scope.code_of(value) if self._scope.is_subject(value) else None
        if known and orm.is_django(type(value)) and orm.key_of(value):
            yield self._program.after(
                f"without any {type(value).__name__}",
                f"{self._scope.host.name_of(type(value))}.objects.all().delete()",
            )

    def _form(self, form: Any) -> Iterator[Program]:
        program, scope = self._program, self._scope
        if "csrf_token" in forms.fields_of(form):
            for app, _ in scope.where(lambda thing: thing.url_map and thing.config.get("WTF_CSRF_ENABLED", True)):
                program = program.after("", f"with {PATCH}.dict({app}.config, WTF_CSRF_ENABLED=False):")
                break
        program = next(inputs.with_method(program, scope, "post"), program) if ".get(" in program.action else program
        lacking = {
            name: code for name, code in forms.required(form, self._values).items() if repr(name) not in program.action
        }
        yield from inputs.with_fields(program, scope, "with a valid form", "body", lacking)
        yield from inputs.without_fields(program)

    def standing_in(self, operand: Operand) -> Iterator[Program]:
        """The last resort, for an answer that comes from another module."""
        call = operand.node
        if not isinstance(call, ast.Call) or _key_of(call) or not operand.is_direct or operand.is_compared:
            return
        place = patchable(call.func, self._frame)
        function = evaluate(call.func, self._frame)
        is_own = getattr(function, "__module__", None) == self._frame.f_globals["__name__"]
        is_method = inspect.ismethod(function)  # patching it would change every other object of its class
        if not place or is_own or is_method or isinstance(function, type):
            return
        answers = ["True", "False"] if operand.value is UNKNOWN or isinstance(operand.value, bool) else []
        for code in answers:
            change = f"when {last_name(call)} is {code.lower()}"
            yield self._program.after(change, f'with {PATCH}("{place}", return_value={code}):')

    def _is_called_by(self, call: ast.Call) -> bool:
        owner, _, name = self._function.name.rpartition(".")
        return unparse(call.func).rstrip("')").endswith(owner if name == "__init__" else name)

    def _is_global(self, name: str) -> bool:
        value = self._frame.f_globals.get(name, UNKNOWN)
        is_proxy = hasattr(type(value), "_get_current_object")
        return value is not UNKNOWN and name not in self._frame.f_locals and not is_proxy

    def _dotted(self, node: ast.expr) -> str:
        return f"{self._frame.f_globals['__name__']}.{unparse(node)}"


def described(name: str, code: str) -> str:
    """In words, for the name of a test."""
    name = name.lower()
    if code in ("None", "False", "0"):
        return f"without {name}" if code == "None" else f"when {name} is {'false' if code == 'False' else 'zero'}"
    if code.isdigit():
        return f"with {name} of {code}"
    if "timedelta" in code:
        return f"when {name} is {'in the past' if ' - ' in code else 'in the future'}"
    if code in ('""', "[]", "{}", "()"):
        return f"with empty {name}"
    if code.startswith('"') and code[1:-1].isidentifier():
        return f"with {code[1:-1]} {name}" if code == '"unknown"' else f"when {name} is {code[1:-1]}"
    return f"when {name}" if name.startswith(("is_", "has_", "can_")) else f"with {name}"


def _text(code: str) -> str:
    return code if code.startswith('"') else {"None": '""', "True": '"1"', "False": '""'}.get(code, f'"{code}"')


def _key_of(node: ast.expr) -> str:
    """Of `mapping["key"]` or `mapping.get("key")`."""
    key: Any = None
    if isinstance(node, ast.Subscript):
        key = node.slice
    elif isinstance(node, ast.Call) and last_name(node) in ("get", "getlist", "getenv", "pop") and node.args:
        key = node.args[0]
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else ""


def patchable(function: ast.expr, frame: FrameType) -> str:
    """The dotted name under which it can be patched. Built-in functions are no collaborators."""
    root = function
    while isinstance(root, ast.Attribute):
        root = root.value
    if not isinstance(root, ast.Name) or last_name(function).startswith("_"):
        return ""
    if root.id not in frame.f_locals:
        is_proxy = hasattr(type(frame.f_globals.get(root.id)), "_get_current_object")
        is_global = root.id in frame.f_globals and not is_proxy
        return f"{frame.f_globals['__name__']}.{unparse(function)}" if is_global else ""
    method = evaluate(function, frame)
    owner = path_of(type(method.__self__)) if inspect.ismethod(method) else None
    return f"{owner.replace(':', '.')}.{method.__name__}" if owner else ""
