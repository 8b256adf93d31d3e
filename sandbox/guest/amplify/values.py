"""Code for values that look like the project's own: those that its tests use, and else everyday ones."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import datetime
import sys
from collections import defaultdict
from enum import Enum
from types import FrameType
from typing import Any

from ..unit.assertions import literal

_MOST_KEPT = 4
_LONGEST = 80
_PLACEHOLDER = "some-"
_DAYS = '__("datetime:timedelta")(days={})'
# By a word in the name of a field or of its type.
_EVERYDAY = {
    "bool": "True",
    "email": '"sam@example.org"',
    "url": '"https://example.org/"',
    "password": '"correct-horse-9"',
    "uuid": '"6837d6ec-fc08-4da5-a67f-08a9ed1ccf62"',
    "datetime": '"2030-01-15T12:00:00"',
    "date": '"2030-01-15"',
    **dict.fromkeys(("file", "filename", "path"), '"notes.txt"'),
    "float": "2.5",
    "decimal": "2.5",
    **dict.fromkeys(("integer", "int", "count", "page", "limit", "size", "amount", "id"), "2"),
    "list": "[]",
    "dict": "{}",
}


class Values:
    def __init__(self) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self.types: dict[str, list[type]] = defaultdict(list)  # of arguments, by the parameter's name

    def learn_source(self, tree: ast.AST) -> None:
        for node in ast.walk(tree):
            pairs: list[tuple[Any, Any]] = []
            if isinstance(node, ast.Dict):
                pairs = [(getattr(key, "value", None), value) for key, value in zip(node.keys, node.values)]
            elif isinstance(node, ast.keyword):
                pairs = [(node.arg, node.value)]
            for name, value in pairs:
                if isinstance(name, str) and isinstance(value, ast.Constant):
                    self._keep(name, value.value)

    def learn_call(self, frame: FrameType) -> None:
        for name, value in frame.f_locals.items():
            self._keep(name, value)
            self._keep(f"{frame.f_code.co_name}.{name}", value)
            if value is not None and type(value) not in self.types[name]:
                self.types[name].append(type(value))

    def _keep(self, name: str, value: Any) -> None:
        known = self._by_name[name]
        if len(known) < _MOST_KEPT and type(value).__module__ in ("builtins", "decimal") and value:
            code = short_literal(value)
            if code and code not in known and not isinstance(value, type):
                known.append(code)

    def seen(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def sample(self, name: str, kind: str = "") -> str:
        """`kind` is the name of its type, as a form, a model or a hint has it."""
        if self.seen(name):
            return self.seen(name)[0]
        for word, code in _EVERYDAY.items():
            if kind.lower().startswith(word) or word in name.lower().split("_"):
                return code
        return f'"Test {name}"' if name in ("name", "title") else f'"{_PLACEHOLDER}{name.replace("_", "-").lower()}"'

    def unlike(self, name: str, value: Any, kind: str = "") -> list[str]:
        """Values for the same place on which a condition may go the other way."""
        if isinstance(value, bool):
            return [str(not value)]
        if isinstance(value, Enum):
            return list(filter(None, (literal(other) for other in type(value) if other is not value)))[:3]
        if isinstance(value, datetime.date) or (value is None and kind.startswith("Date")):
            is_day = type(value) is datetime.date or (value is None and "Time" not in kind)
            today = '__("datetime:date").today()' if is_day else now()
            return [f"{today} - {_DAYS.format(400)}", f"{today} + {_DAYS.format(400)}", *["None"] * bool(value)]
        if isinstance(value, (int, float)):
            return ["0"] if value else ["1"]
        if value is None or value == "":
            return [self.sample(name, kind)]
        if isinstance(value, str):
            others = [code for code in self.seen(name) if code != literal(value)]
            return ['""', *others[:1], '"unknown"']
        if type(value) in (list, tuple, dict, set):
            return [literal(type(value)()) or "None"] if value else [f"[{self.sample(name)}]"]
        return ["None"]


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and value.startswith(_PLACEHOLDER)


def short_literal(value: Any) -> str | None:
    code = literal(value)
    return code if code and len(code) <= _LONGEST else None


def now() -> str:
    if "django.utils.timezone" in sys.modules:
        return '__("django.utils:timezone").now()'
    return '__("datetime:datetime").now()'
