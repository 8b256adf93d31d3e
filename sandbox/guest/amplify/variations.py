"""Changes that often lead elsewhere, whatever the condition: less set-up, less input, someone else, another method."""

from __future__ import annotations

import ast
import re
from typing import Iterator

from . import inputs
from .programs import Program, last_name, stores, unparse
from .scope import Scope
from .sign_in import signed_in
from .target import Function
from .values import is_placeholder

_WORD = re.compile(r"[A-Za-z][\w -]*")


def variations(program: Program, scope: Scope, function: Function) -> Iterator[Program]:
    mentioned = {last_name(node) for node in ast.walk(function.node)}
    request = inputs.request_of(program, scope)
    if request and request[1] == "django" and not mentioned.isdisjoint(("method", "POST")):  # others answer 405
        yield from inputs.with_method(program, scope, "post" if request[0].func.attr == "get" else "get")
    words = [each for each in program.literals() if isinstance(each, str) and _WORD.fullmatch(each)]
    for word in [each for each in dict.fromkeys(words) if not is_placeholder(each)][-2:]:  # something that exists
        yield from program.with_literal(
            lambda _: "", lambda value, word=word: repr(word) if is_placeholder(value) else None
        )
    yield from inputs.without_fields(program)
    if request and request[1] == "django" and not mentioned.isdisjoint(("is_authenticated", "is_anonymous")):
        yield program.after("when signed out", f"{unparse(request[0].func.value)}.logout()")
    for code, thing in scope.where(scope.is_subject):
        mention = re.compile(rf"(?<![\w.]){re.escape(code)}\b")
        for other, _ in scope.where(lambda each, thing=thing: type(each) is type(thing) and each is not thing):
            if mention.search(program.action):
                yield program.but(f"for {other.rpartition('.')[2]}", action=mention.sub(other, program.action))
    if not mentioned.isdisjoint(("user", "current_user")):
        yield from signed_in(program, scope)
    for index in reversed(range(len(program.steps))):
        if " = " not in program.steps[index].partition("(")[0] and not stores(program.steps[index]):
            yield program.but(
                "",
                steps=program.steps[:index] + program.steps[index + 1 :],
                inherited=program.inherited - (index < program.inherited),
            )
    if not program.changes:
        yield from program.with_literal(lambda label: f"with an unknown {label or 'id'}", _unknown)


def _unknown(value: object) -> str | None:
    if isinstance(value, str) and value.startswith("/"):
        absent = re.sub(r"/\d+(?=/|$)", "/999", value)
        return repr(absent) if absent != value else None
    return '"unknown"' if isinstance(value, str) and not value.startswith("-") else None
