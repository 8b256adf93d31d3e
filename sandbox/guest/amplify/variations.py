"""Changes that often lead elsewhere, whatever the condition: less set-up, less input, someone else, another method."""

from __future__ import annotations

import ast
import re
import sys
from itertools import islice
from typing import Iterator

from . import inputs, orm
from .programs import Program, last_name, unparse
from .scope import Scope
from .target import Function

_WORD = re.compile(r"[A-Za-z][\w -]*")


def variations(program: Program, scope: Scope, function: Function) -> Iterator[Program]:
    mentioned = {last_name(node) for node in ast.walk(function.node)}
    request = inputs.request_of(program, scope)
    if request and request[1] == "django" and not mentioned.isdisjoint(("method", "POST")):  # others answer 405
        yield from inputs.with_method(program, scope, "post" if request[0].func.attr == "get" else "get")
    words = [each for each in program.literals() if isinstance(each, str) and _WORD.fullmatch(each)]
    for word in [each for each in dict.fromkeys(words) if each != "example"][-2:]:  # something that exists
        yield from program.with_literal("", lambda value, word=word: repr(word) if value == "example" else None)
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
        if " = " not in program.steps[index].partition("(")[0]:
            yield program.but(
                "",
                steps=program.steps[:index] + program.steps[index + 1 :],
                inherited=program.inherited - (index < program.inherited),
            )
    yield from program.with_literal("with an unknown value", _unknown)


def signed_in(program: Program, scope: Scope) -> Iterator[Program]:
    request = inputs.request_of(program, scope)
    if request is None:
        return
    client = unparse(request[0].func.value)
    scope, rows = scope.with_rows()
    for user, _ in islice(scope.where(lambda thing: orm.is_row(thing) and hasattr(thing, "is_authenticated")), 2):
        steps = [rows[user]] if user in rows else []
        if request[1] == "django":
            steps.append(f"{client}.force_login({user})")
        elif "flask_login" in sys.modules and client in scope.things:
            steps.append(f'with {client}.session_transaction() as session:\n    session["_user_id"] = {user}.get_id()')
        else:
            return
        yield program.after(f"as {user.rpartition('.')[2]}", *steps)


def _unknown(value: object) -> str | None:
    if isinstance(value, str) and value.startswith("/"):
        absent = re.sub(r"/\d+(?=/|$)", "/999", value)
        return repr(absent) if absent != value else None
    return '"unknown"' if isinstance(value, str) and not value.startswith("-") else None
