"""The objects that a program has at hand when it comes to its action, each with the code that names it."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import re
from contextlib import suppress
from copy import copy
from typing import Any, Callable, Iterator

from ..unit.names import resolve
from . import orm
from .hosts import Host
from .programs import expression, unparse
from .target import Target

_MOST = 80
_ENDS = {True: ("first()", "last()"), False: ("first()", "all()[-1]")}  # by whether the model is Django's


class Scope:
    def __init__(self, host: Host, target: Target, variables: dict[str, Any]) -> None:
        self.host = host
        self.target = target
        self._variables = dict(variables)
        self.things: dict[str, Any] = {}
        for name, value in reversed(list(variables.items())):  # the latest are the likeliest to matter
            if name == "self":
                self._add_members(value)
            elif name.isidentifier() and name != "request":
                self.things[name] = value
        for code, value in list(self.things.items()):
            if target.is_ours(type(value)) or orm.is_row(value):
                for name, inner in {**getattr(value, "__dict__", {}), **orm.loaded_relations(value)}.items():
                    if name[:1] != "_" and self.is_subject(inner) and self.code_of(inner) is None:
                        self.things[f"{code}.{name}"] = inner
        self.things = dict(list(self.things.items())[:_MOST])
        self.session = next((code for code, _ in self.where(orm.is_session)), "")

    def tables(self) -> orm.Tables:
        return orm.tables(self.target.is_ours, self.things.get(self.session))

    def query(self, kind: type) -> str | None:
        """Code for all the rows of a model."""
        model = self.host.name_of(kind)
        return model and orm.query(kind, model, self.session)

    def _add_members(self, case: Any) -> None:
        names = list(vars(case))
        for kind in type(case).__mro__:
            if self._is_of_the_suite(kind):
                names += [name for name, value in vars(kind).items() if not callable(value)]
        for name in names:
            if not name.startswith("_") and name != "pytestmark":
                with suppress(Exception):
                    self.things[f"self.{name}"] = getattr(case, name)

    def _is_of_the_suite(self, kind: type) -> bool:
        return kind.__module__.partition(".")[0] not in ("builtins", "unittest", "django", "rest_framework")

    def is_subject(self, value: Any) -> bool:
        """Whether it is one of the project's own objects."""
        return orm.is_row(value) or self.target.is_ours(type(value))

    def where(self, wanted: Callable[[Any], object]) -> Iterator[tuple[str, Any]]:
        for code, value in self.things.items():
            try:
                fits = wanted(value)
            except Exception:
                continue
            if fits:
                yield code, value

    def code_of(self, value: Any) -> str | None:
        """A row that the app has loaded again is the same row."""
        key = orm.key_of(value)
        found = self.where(lambda thing: thing is value or (key is not None and orm.key_of(thing) == key))
        return next((code for code, _ in found), None)

    def with_rows(self) -> tuple[Scope, dict[str, str]]:
        """A copy with names for rows that the set-up has stored, and the step that gives each new name."""
        wider = copy(self)
        wider.things = dict(self.things)
        steps: dict[str, str] = {}
        for kind, rows in self.tables().items():
            query = self.query(kind)
            known = len(list(self.where(lambda thing, kind=kind: type(thing) is kind)))
            for number in range(known, min(len(rows), 2)) if query else ():
                code = f"{query}.{_ENDS[orm.is_django(kind)][number]}"
                row = self.value_of(expression(code))
                if row is not None and wider.code_of(row) is None:
                    name = wider.free_name(f"{'last_' * number}{variable_for(kind)}")
                    wider.things[name] = row
                    steps[name] = f"{name} = {code}"
        return wider, steps

    def value_of(self, node: ast.expr) -> Any:
        """Of an expression of the program's. None if it has none."""
        with suppress(Exception):
            return eval(unparse(node), {**self.host.names, **self._variables, "__": resolve})
        return None

    def free_name(self, wanted: str) -> str:
        is_taken = wanted in self.things or wanted in self.host.names
        return self.free_name(f"new_{wanted}") if is_taken else wanted


def variable_for(kind: type) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower()


def unproxied(value: Any) -> Any:
    """What Flask's `current_user` or Django's `request.user` stands for."""
    with suppress(Exception):
        if hasattr(type(value), "_get_current_object"):
            return value._get_current_object()
        if type(value).__name__ == "SimpleLazyObject":
            bool(value)  # this loads it
            return value._wrapped
    return value
