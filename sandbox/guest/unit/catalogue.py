"""What there is to call: the target's public functions and classes, and the members of whatever they return."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import importlib
import inspect
import os
import re
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from . import kinds
from .atoms import Atoms
from .cases import OPERATORS, Api, Kind, Param, spell
from .names import path_of, refer, spelled

_STYLES = {"POSITIONAL_ONLY": "position", "KEYWORD_ONLY": "keyword", "VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}


class Catalogue:
    def __init__(self, stage: str, paths: list[str], modules: list[str], sources: list[str]) -> None:
        self.targets = {os.path.normpath(Path(stage, path)): path for path in paths}
        self.sources = {os.path.normpath(Path(stage, path)): path for path in [*sources, *paths]}
        self.unloaded: dict[str, str] = {}
        self.modules: list[ModuleType] = []
        self.entries: list[Api] = []
        self.named: dict[str, Api] = {}  # by how examples write them
        self.live: dict[str, Any] = {}  # the function behind each label
        self.atoms: dict[str, Atoms] = defaultdict(Atoms)  # by label; "" has those of the whole target
        self.trees: dict[str, ast.Module] = {}
        self._members: dict[Any, list[Api]] = {}
        self._makers: dict[type, list[Api]] = {}
        self._attribute_uses: dict[str, dict[str, tuple[Kind, ...]]] = {}
        self._definitions: dict[tuple[str, int], ast.AST] = {}
        for name in modules:
            try:
                self.modules.append(importlib.import_module(name))
            except BaseException as error:
                self.unloaded[name] = f"{type(error).__name__}: {error}"[:300]
        for module in self.modules:
            self._list(module, private=False)
        if not self.entries:
            for module in self.modules:
                self._list(module, private=True)

    def tree(self, file: str) -> ast.Module:
        if file not in self.trees:
            self.trees[file] = ast.parse(Path(file).read_bytes())
            for node in ast.walk(self.trees[file]):
                if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                    first_line = min(each.lineno for each in [node, *node.decorator_list])
                    self._definitions[file, first_line] = node
        return self.trees[file]

    def is_ours(self, kind: type) -> bool:
        return any(self._file_of(each) in self.sources for each in kind.__mro__)

    def imported_sources(self) -> list[ModuleType]:
        """The repo's own modules that have been imported so far."""
        modules = list(sys.modules.values())
        return [module for module in modules if getattr(module, "__dict__", {}).get("__file__") in self.sources]

    def _file_of(self, thing: Any) -> str | None:
        if code := getattr(_function(thing), "__code__", None):
            return code.co_filename
        return getattr(sys.modules.get(str(getattr(thing, "__module__", ""))), "__file__", None)

    def _list(self, module: ModuleType, *, private: bool) -> None:
        exported = getattr(module, "__all__", ())
        for name, thing in list(vars(module).items()):
            if not name.startswith("__"):
                self.atoms[""].add(thing)
            if not callable(thing) or self._file_of(thing) not in self.targets:
                continue
            self.atoms[""].add_code(_function(thing), self.sources.__contains__)
            if name.startswith("__") or (name.startswith("_") and not private and name not in exported):
                continue
            if isinstance(thing, type):
                self.entries += [api for api in self.makers(thing) if api not in self.entries]
            elif path := path_of(thing, module.__name__, name):
                self.entries.append(self.function(name, spelled(path), thing))

    def function(self, label: str, head: str, thing: Any) -> Api:
        self.named[label] = api = self._api(label, "function", head, thing)
        return api

    def makers(self, kind: type) -> list[Api]:
        """The constructor, or those of the subclasses if it is abstract; and the class's own functions."""
        if kind in self._makers:
            return self._makers[kind]
        found: list[Api] = []
        self._makers[kind] = found
        path = path_of(kind)
        if inspect.isabstract(kind) or not path:
            for subclass in type.__subclasses__(kind):
                if refer(subclass):
                    found += self.makers(subclass)
        elif not issubclass(kind, Enum):
            api = replace(self._api(kind.__name__, "function", spelled(path), kind), returns=(("class", path),))
            self.named[api.label] = api
            found.append(api)
        if not path:
            return found
        for name, member in self._defined(kind).items():
            label = f"{kind.__name__}.{name}"
            head = f"{spelled(path)}.{name}"
            if isinstance(member, (classmethod, staticmethod)) and not name.startswith("_"):
                found.append(self.function(label, head, getattr(kind, name)))
            elif isinstance(member, kind) and isinstance(member, Enum):
                found.append(Api(label, "constant", head))
        return found

    def _defined(self, kind: type) -> dict[str, Any]:
        """Its members, less those of built-in classes."""
        found: dict[str, Any] = {}
        for each in reversed(kind.__mro__):
            if self._file_of(each) in self.sources or each.__module__ == "collections.abc":
                found.update(vars(each))
        return found

    def members(self, value: Any) -> list[Api]:
        kind: Any = type(value)
        if kind is FunctionType:
            key: Any = (value.__code__, getattr(_function(value), "__code__", None))
            if key not in self._members:
                self._members[key] = self._of_function(value) if value.__code__.co_filename in self.sources else []
            return self._members[key]
        if kind not in self._members:
            self._members[kind] = self._of_object(value, kind) if self.is_ours(kind) else []
        return self._members[kind]

    def _of_function(self, function: Any) -> list[Api]:
        owner = function.__code__.co_name
        found = [self._api(f"{owner}.__call__", "call", "", function)] * 3
        for name, member in vars(function).items():
            if not name.startswith("_") and getattr(member, "__code__", None) and self._file_of(member) in self.sources:
                found.append(self._api(f"{owner}.{name}", "method", name, member))
        return found

    def _of_object(self, value: Any, kind: type) -> list[Api]:
        defined = self._defined(kind)
        found = _container_members(kind, defined)
        for name, member in defined.items():
            label = f"{kind.__name__}.{name}"
            if name.startswith("_") and name not in (*OPERATORS, "__call__", "__enter__"):
                continue
            if isinstance(member, (property, cached_property)):
                found.append(Api(label, "get", name))
                if setter := getattr(member, "fset", None):
                    given = self._api(label, "set", name, setter).params[-1]
                    found.append(Api(label, "set", name, (replace(given, name="value"),)))
            elif (
                callable(member)
                and isinstance(_function(member), FunctionType)
                and not isinstance(member, staticmethod)
            ):
                form = _form_of(name)
                api = self._api(label, form, name, getattr(value, name))
                if form == "operator":
                    api = _with_operands(api, kind)
                weight = 3 if self._file_of(member) in self.targets else 1
                found += [api] * weight
        return found

    def _api(self, label: str, form: str, head: str, thing: Any) -> Api:
        function = _function(thing)
        self.live[label] = function
        for atoms in (self.atoms[label], self.atoms[""]):
            atoms.add_code(function, self.sources.__contains__)
        if isinstance(thing, type):
            for member in self._defined(thing).values():
                if not isinstance(member, str):
                    self.atoms[label].add(member)
        if "." in label:
            owner = getattr(thing, "__self__", None)
            for name, member in self._defined(owner if isinstance(owner, type) else type(owner)).items():
                if not name.startswith("__"):
                    self.atoms[label].add(member)
        try:
            signature = inspect.signature(thing)
        except (TypeError, ValueError):
            return Api(label, form, head, (Param("args", "*", required=False),))
        names: dict[str, Any] = getattr(function, "__globals__", None) or {}
        if isinstance(thing, type) and self._file_of(function) not in self.sources:
            names = vars(sys.modules[thing.__module__])
        uses = self._uses(function, names)
        text = f"{thing.__doc__}\n{function.__doc__}"
        params = tuple(_param(each, names, text, uses) for each in signature.parameters.values())
        return Api(label, form, head, params, kinds.of_hint(signature.return_annotation, names))

    def _uses(self, function: Any, names: dict[str, Any]) -> dict[str, tuple[Kind, ...]]:
        code = getattr(function, "__code__", None)
        if code is None or code.co_filename not in self.sources:
            return {}
        file = code.co_filename
        tree = self.tree(file)
        node = self._definitions.get((file, code.co_firstlineno))
        own = kinds.of_use(node, names, attributes=False) if node else {}
        if code.co_name != "__init__":
            return own
        if file not in self._attribute_uses:
            self._attribute_uses[file] = kinds.of_use(tree, names, attributes=True)
        return {**self._attribute_uses[file], **{name: found for name, found in own.items() if found}}


def _form_of(method: str) -> str:
    if method == "__call__":
        return "call"
    if method == "__enter__":
        return "enter"
    return "operator" if method in OPERATORS else "method"


def _container_members(kind: type, defined: dict[str, Any]) -> list[Api]:
    """What fills a subclass of dict, list or set, where it has no way of its own."""
    found: list[Api] = []
    key, value = Param("key", "position"), Param("value", "position")
    for base in (dict, list, set):
        if not issubclass(kind, base):
            continue
        for name in ("__setitem__", "__getitem__", "append", "add"):
            if name not in defined and hasattr(base, name):
                params = (key, value) if name == "__setitem__" else (key,)
                found.append(Api(f"{kind.__name__}.{name}", _form_of(name), name, params))
    return found


def _with_operands(api: Api, kind: type) -> Api:
    """With just the parameters that the operator's syntax fills. But for a key, an operand is of the same class."""
    takes_key = "item" in api.head or "contains" in api.head
    own = () if takes_key else kinds.of_class(kind)
    count = len(set(re.findall(r"\{[12]\}", OPERATORS[api.head])))
    params = [replace(param, kinds=param.kinds or own, required=True) for param in api.params[:count]]
    return replace(api, params=tuple(params))


def _function(thing: Any) -> Any:
    """What holds the code of a method, class or decorated function."""
    if isinstance(thing, type):
        found: Any = thing
        return found.__init__ if isinstance(found.__init__, FunctionType) else found.__new__
    with suppress(Exception):
        return inspect.unwrap(getattr(thing, "__func__", thing))
    return thing


def _param(given: inspect.Parameter, names: dict[str, Any], text: str, uses: dict[str, tuple[Kind, ...]]) -> Param:
    style = _STYLES.get(given.kind.name, "either")
    optional = given.default is not given.empty
    hinted = kinds.of_hint(given.annotation, names)
    used = uses.get(given.name, ()) if "*" not in style else ()
    tested = tuple(kind[1] for kind in used if kind[0] == "tested")
    used = tuple(kind for kind in used if kind[0] not in ("tested", "NoneType"))
    default = kinds.of_value(given.default) if optional else kinds.NONE
    by_default = () if default in (kinds.NONE, ("any",)) else (default,)
    called = tuple(kind for kind in used if kind[0] == "callable")
    if default[0] == "callable" or (optional and isinstance(given.default, type)):
        by_default = called or (("callable", kinds.arity(given.default)),)
    found = hinted if hinted != (("any",),) else ()
    found = found or kinds.of_documentation(given.name, text, names) + by_default or used
    if not found and "*" not in style:
        found = kinds.of_name(given.name)
    if ("callable", None) in found:
        found = called or found
    shown = spell(given.default) if optional and default[0] != "class" and not callable(given.default) else ""
    typed = bool(hinted) and found == hinted and ("any",) not in hinted
    return Param(
        given.name,
        style,
        not optional and "*" not in style,
        found if typed else kinds.unique(found + tested),
        typed,
        shown,
    )
