"""Reads a function's parameters, with the kinds of value that each is meant to take."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import inspect
import sys
from collections import ChainMap
from types import FunctionType, MethodType
from typing import Any, Callable, Mapping

from . import kinds
from .cases import Kind, Param, spell
from .names import code_holder

_STYLES = {"POSITIONAL_ONLY": "position", "KEYWORD_ONLY": "keyword", "VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}
_CLUES = ("tested", "has", "key", "passed", "NoneType")
_SENTINEL = ("class", "builtins:object")
_MOST_HOPS = 2  # from a function to one that it hands an argument to
Uses = Mapping[str, "tuple[Kind, ...]"]


def _method(owner: Any, name: str) -> Any:
    """Bound, so that its signature has no `self`."""
    found = inspect.getattr_static(owner, name, None)
    return MethodType(found, owner) if type(found) is FunctionType else None


class Signatures:
    def __init__(self, public: dict[str, Any], definition: Callable[[Any], Any]) -> None:
        self._public = public
        self._definition = definition
        self._own_uses: dict[Any, Uses] = {}
        self._attribute_uses: dict[str, Uses] = {}
        self._attributes: dict[type, set[str]] = {}

    def of(
        self, thing: Any, trees: Mapping[str, ast.Module], hops: int = 0
    ) -> tuple[tuple[Param, ...], tuple[Kind, ...]]:
        """Its parameters, and the kinds that it is hinted to return."""
        try:
            signature = inspect.signature(thing)
        except (TypeError, ValueError):
            return (Param("args", "*", required=False),), ()
        function = code_holder(thing)
        module: dict[str, Any] = getattr(function, "__globals__", None) or {}
        if isinstance(thing, type) and not self._definition(function):
            module = vars(sys.modules[thing.__module__])
        names = ChainMap(module, self._public)  # a hint may name a class that only type checkers import
        uses = self._uses(function, names, trees)
        text = f"{thing.__doc__}\n{function.__doc__}"

        def handed_on(clue: Kind) -> tuple[Kind, ...]:
            _, callee, place = clue
            if callee.startswith("self."):
                found = _method(getattr(thing, "__self__", thing), callee.partition(".")[2])
            else:
                found = kinds.lookup(callee, module)
            if hops == _MOST_HOPS or not self._definition(code_holder(found)):
                return ()
            params = self.of(found, trees, hops + 1)[0]
            taking = [each for at, each in enumerate(params) if place in (at, each.name)]
            return taking[0].kinds if taking and not taking[0].guessed and "*" not in taking[0].style else ()

        params: list[Param] = []
        for given in signature.parameters.values():
            params.append(self._param(given, names, text, uses.get(given.name, ()), handed_on))
        return tuple(params), kinds.of_hint(signature.return_annotation, names)

    def _uses(self, function: Any, names: Mapping[str, Any], trees: Mapping[str, ast.Module]) -> Uses:
        node = self._definition(function)
        if node is None:
            return {}
        if node not in self._own_uses:
            self._own_uses[node] = kinds.of_use(node, names, attributes=False)
        own = self._own_uses[node]
        if node.name != "__init__":
            return own
        file = function.__code__.co_filename
        if file not in self._attribute_uses:
            self._attribute_uses[file] = kinds.of_use(trees[file], names, attributes=True)
        kept = self._attribute_uses[file]
        return {name: own.get(name, ()) + kept.get(name, ()) for name in {*own, *kept}}

    def _param(
        self,
        given: inspect.Parameter,
        names: Mapping[str, Any],
        text: str,
        clues: tuple[Kind, ...],
        handed_on: Callable[[Kind], tuple[Kind, ...]],
    ) -> Param:
        style = _STYLES.get(given.kind.name, "either")
        optional = given.default is not given.empty
        hinted = kinds.of_hint(given.annotation, names)
        if "*" in style:
            clues = ()
        tested = tuple(clue[1] for clue in clues if clue[0] == "tested")
        used = self._by_use(clues)
        if used == (kinds.LIST,) and kinds.of_name(given.name) == (kinds.STR,):  # a loop over its characters
            used = (kinds.STR,)
        default = kinds.of_value(given.default) if optional else kinds.NONE
        by_default = () if default in (kinds.NONE, ("any",)) or default[:2] == _SENTINEL else (default,)
        called = tuple(kind for kind in used if kind[0] == "callable")
        if default[0] == "callable" or (default[0] == "type" and called):
            by_default = called or (("callable", kinds.arity(given.default)),)
        found = hinted if hinted != (("any",),) else ()
        found = found or kinds.of_documentation(given.name, text, names) + by_default or used
        for clue in clues:
            if not found and clue[0] == "passed":
                found = handed_on(clue)
        guessed = not found
        if guessed and "*" not in style:
            found = kinds.of_name(given.name)
        if tested and not found:  # it takes those, and perhaps others
            found = (("any",),)
        if ("callable", None) in found and called:
            found = tuple(kind for kind in found if kind != ("callable", None)) + called
        shown = spell(given.default) if optional and default[0] != "class" and not callable(given.default) else ""
        typed = bool(hinted) and found == hinted and ("any",) not in hinted
        required = not optional and "*" not in style
        if found and required and kinds.NONE in clues:
            found += (kinds.NONE,)
        return Param(given.name, style, required, kinds.unique(found + tested), typed, shown, guessed and not tested)

    def _by_use(self, clues: tuple[Kind, ...]) -> tuple[Kind, ...]:
        found = [clue for clue in clues if clue[0] not in _CLUES]
        if keys := tuple(clue[1] for clue in clues if clue[0] == "key"):
            found = [("dict", (("one of", keys),), ())]
        needed = {clue[1] for clue in clues if clue[0] == "has" and not clue[1].startswith("__")}
        classes = [each for each in self._public.values() if needed and isinstance(each, type)]
        having = [each for each in classes if needed <= self._attributes_of(each)]
        bases = [each for each in having if not any(base in having for base in each.__mro__[1:])]
        return kinds.of_class(tuple(bases[:3])) or tuple(found)

    def _attributes_of(self, kind: type) -> set[str]:
        if kind not in self._attributes:
            code = getattr(code_holder(kind), "__code__", None)
            fields = getattr(kind, "__annotations__", ())
            self._attributes[kind] = {*dir(kind), *fields, *(code.co_names if code else ())}
        return self._attributes[kind]
