"""Puts a mutant of a parameter's constant default into the loaded function, which spares a fresh import."""

from __future__ import annotations

import ast
from types import FunctionType
from typing import Any, Callable, NamedTuple

from .request import Edit
from .swap import NeedsFreshImport, Source


class Default(NamedTuple):
    functions: list[FunctionType]
    parameter: int | str  # a place in `__defaults__`, or a key of `__kwdefaults__`
    value: object
    first_line: int
    body: set[int]  # the mutant can make a difference only where these lines run, or the signature is read

    def put(self) -> Callable[[], None]:
        """Returns a function that undoes it."""
        name = "__defaults__" if isinstance(self.parameter, int) else "__kwdefaults__"
        before = [getattr(function, name) for function in self.functions]
        for function, old in zip(self.functions, before):
            new: Any = dict(old) if isinstance(self.parameter, str) else list(old)
            new[self.parameter] = self.value
            setattr(function, name, type(old)(new))

        def undo() -> None:
            for function, old in zip(self.functions, before):
                setattr(function, name, old)

        return undo


def default_of(source: Source, mutant: Edit) -> Default | None:
    """None unless the mutant only turns one constant default into another."""
    try:
        node, mutated, functions = source.signatures(mutant)
    except (NeedsFreshImport, SyntaxError):
        return None
    old = _defaults(node)
    new = _defaults(mutated)
    changed = [key for key in old if key in new and ast.dump(old[key]) != ast.dump(new[key])]
    if len(changed) != 1 or node.body[0].lineno <= mutant["end_line"]:
        return None
    parameter = changed[0]
    if not (isinstance(old[parameter], ast.Constant) and isinstance(new[parameter], ast.Constant)):
        return None
    first_line = functions[0].__code__.co_firstlineno
    body = set(range(node.body[0].lineno, node.end_lineno + 1))
    return Default(functions, parameter, new[parameter].value, first_line, body)


def _defaults(node: Any) -> dict[int | str, Any]:
    positional: list[Any] = node.args.defaults
    found: dict[int | str, Any] = dict(enumerate(positional))
    for argument, default in zip(node.args.kwonlyargs, node.args.kw_defaults):
        if default:
            found[argument.arg] = default
    return found
