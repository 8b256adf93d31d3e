"""One call of an observed function: its arguments, what else it can reach, and how to change them."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import _thread
import datetime
import decimal
import inspect
import pathlib
import types
from contextlib import suppress
from typing import Any, Callable

from ..probes.values import Description, attributes, brief, class_of, derives
from . import files
from .databases import databases
from .request import HELD, OMITTED, Change, Subject
from .state import is_of_the_repo, plain_text, set_attribute, shortened

_NAMES = {"datetime": datetime, "decimal": decimal, "Decimal": decimal.Decimal, "pathlib": pathlib}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Call:
    def __init__(self, subject: Subject, function: Any, positional: tuple[Any, ...], named: dict[str, Any]) -> None:
        """Raises TypeError if the function takes other arguments."""
        self.subject = subject
        self.function = function
        self.signature = inspect.signature(function)
        self.arguments = dict(self.signature.bind(*positional, **named).arguments)
        self.guessed: list[str] = []  # arguments whose type is not known
        self.throws = False  # into a generator, at its first item
        self.followers = (0, 0)  # how many later calls are to be made on its object, and which
        self.changed: dict[str, str] = {}  # what was put where
        self.is_spent = False  # a change cannot be taken back
        self._given = dict(self.arguments)
        self._undo: list[Callable[[], object]] = []

    def make(self) -> Any:
        bound = self.signature.bind_partial()
        bound.arguments.update(self.arguments)
        return self.function(*bound.args, **bound.kwargs)

    @property
    def defaults(self) -> dict[str, Any]:
        parameters = self.signature.parameters.values()
        return {each.name: each.default for each in parameters if each.default is not each.empty}

    def is_variadic(self, name: str) -> bool:
        return name in self.signature.parameters and self.signature.parameters[name].kind in _VARIADIC

    def shared(self) -> dict[str, Any]:
        """The variables of modules, classes and enclosing functions that the code names."""
        words = self.subject["words"]
        function = inspect.unwrap(self.function)
        variables = function.__globals__
        if function.__closure__:
            with suppress(ValueError):  # a cell is still empty
                cells = zip(function.__code__.co_freevars, function.__closure__)
                variables = {**variables, **{name: cell.cell_contents for name, cell in cells}}
        found = {word: variables[word] for word in words if word in variables and word not in self.arguments}
        owners = [value for value in found.values() if derives(value, type, types.ModuleType)]
        for receiver in list(self.arguments.values())[:1]:
            owners.append(receiver if derives(receiver, type) else class_of(receiver))
        for owner in filter(is_of_the_repo, owners):
            members = vars(owner)
            found.update({f"{owner.__name__}.{word}": members[word] for word in words if word in members})
        return {name: value for name, value in found.items() if not derives(value, types.FunctionType)}

    def text(self) -> str:
        shown = [f"{name}={source_of(value)}" for name, value in self.arguments.items() if name not in ("self", "cls")]
        return f"{self.subject['name']}({', '.join(shown)})"

    def apply(self, change: Change) -> None:
        """Raises if this tree has no such place."""
        kind, where = change["steps"][0]
        if kind == "throw":
            self.throws = True
            self.changed["the block that it guards"] = "raising RuntimeError"
        elif kind == "copy":
            self._add_copy(where, change["value"])
        elif kind == "then":
            self.followers = (where, int(change["value"]))
        elif kind == "file":
            self._set_in_file(where, change["value"])
        elif kind == "cell":
            self._set_cell(where, change["value"])
        elif change["value"] == OMITTED:
            del self.arguments[where]
        else:
            value = {**self.defaults, **self.arguments}[where]
            self.arguments[where] = self._replaced(value, change["steps"][1:], change["value"], where)

    def take_back(self) -> None:
        self.arguments = dict(self._given)
        self.throws = False
        self.followers = (0, 0)
        self.changed = {}
        while self._undo:
            self._undo.pop()()

    def _set_cell(self, cell: list[Any], expression: str) -> None:
        number, table, column, row = cell
        old = databases.get(number, table, column, row)
        new = _evaluate(expression, old)
        databases.set(number, table, column, row, new)
        self._undo.append(lambda: databases.set(number, table, column, row, old))
        self.changed[f"{table}.{column} in row {row}"] = source_of(new)

    def _add_copy(self, cell: list[Any], expression: str) -> None:
        number, table, column, row = cell
        new = _evaluate(expression, databases.get(number, table, column, row))
        databases.add_copy(number, table, column, row, new)
        self.is_spent = True
        self.changed[f"{table}.{column} in a copy of row {row}"] = source_of(new)

    def _set_in_file(self, place: list[Any], expression: str) -> None:
        name, start, end = place
        file = files.named(name)
        text = file.read_text()
        new = _evaluate(expression, int(text[start:end]))
        file.write_text(f"{text[:start]}{new}{text[end:]}")
        self._undo.append(lambda: file.write_text(text))
        self.changed[f"the number after `{text[:start].rstrip()[-20:]}` in {file.name}"] = str(new)

    def _replaced(self, value: Any, steps: list[Any], expression: str, path: str) -> Any:
        if not steps:
            if expression == HELD:
                self._hold(value)
                self.changed[path] = "held by another caller"
                return value
            new = _evaluate(expression, value)
            self.changed[path] = source_of(new)
            return new
        (kind, name), *rest = steps
        if kind == "attribute":
            set_attribute(value, name, self._replaced(attributes(value)[name], rest, expression, f"{path}.{name}"))
            return value
        key = list(value)[name] if derives(value, dict) else name
        item = self._replaced(value[key], rest, expression, f"{path}[{source_of(key)}]")
        if derives(value, tuple):
            items = [*value[:key], item, *value[key + 1 :]]
            return getattr(value, "_make", tuple)(items)
        value[key] = item
        return value

    def _hold(self, lock: Any) -> None:
        self.is_spent = True
        if class_of(lock).__module__.startswith("asyncio"):
            vars(lock).update(_locked=True, _value=0)
            return
        taken = _thread.allocate_lock()
        taken.acquire()

        def take() -> None:
            lock.acquire()
            taken.release()
            _thread.allocate_lock().acquire()

        _thread.start_new_thread(take, ())
        taken.acquire(timeout=1)


def source_of(value: Any) -> str:
    """For people. It is valid source only for plain values and containers of them."""
    if class_of(value) is float:
        return repr(value)
    text = plain_text(value)
    if text is not None:
        return text
    try:
        return brief(shortened(Description(value).text), 160)
    except Exception:
        return f"<{class_of(value).__name__}>"


def _evaluate(expression: str, old: Any) -> Any:
    return eval(expression, {**_NAMES, "old": old})
