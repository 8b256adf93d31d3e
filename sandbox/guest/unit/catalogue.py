"""What there is to call: the target's functions and classes, the ways to it, and the members of what they return."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import importlib
import inspect
import os
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any, Iterable

from . import commands, members
from .atoms import Atoms
from .cases import OPERATORS, Api, Param
from .names import code_holder, path_of, refer, spelled
from .parameters import Signatures

_MOST_SUBCLASSES = 8
_MOST_OUTER = 25
_ITEM = [Api("list.__getitem__", "operator", "__getitem__", (Param("index", kinds=(("one of", (0, -1)),)),))]


class Catalogue:
    def __init__(
        self, stage: str, paths: list[str], modules: list[str], sources: list[str], *, listed: bool = True
    ) -> None:
        """Unless it is `listed`, it only imports the modules."""
        self.targets = {os.path.normpath(Path(stage, path)): path for path in paths}
        self.sources = {os.path.normpath(Path(stage, path)): path for path in [*sources, *paths]}
        self.unloaded: dict[str, str] = {}
        self.modules: list[ModuleType] = []
        self.entries: list[Api] = []
        self.helpers: dict[str, Api] = {}  # private functions that say what they are for, by label
        self.named: dict[str, Api] = {}  # by how examples write them
        self.live: dict[str, Any] = {}  # the function behind each label
        self.atoms: dict[str, Atoms] = defaultdict(Atoms)  # by label; "" has those of the whole target
        self.trees: dict[str, ast.Module] = {}
        self._members: dict[Any, list[Api]] = {}
        self._methods: dict[type, list[Api]] = {}
        self._ours: dict[type, bool] = {}
        self._makers: dict[type, list[Api]] = {}
        self._definitions: dict[tuple[str, int], Any] = {}
        for name in modules:
            try:
                self.modules.append(importlib.import_module(name))
            except BaseException as error:
                self.unloaded[name] = f"{type(error).__name__}: {error}"[:300]
        self.public = self._public()  # the classes and functions of the whole repo, by name
        self._signatures = Signatures(self.public, self.definition)
        for private in (False, True):
            for module in self.modules if listed and not self.entries else ():
                self._list(module, private=private)

    def tree(self, file: str) -> ast.Module:
        if file not in self.trees:
            self.trees[file] = ast.parse(Path(file).read_bytes())
            nodes: list[Any] = [self.trees[file]]
            for node in nodes:  # the statements only, since expressions are many
                for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                    nodes += getattr(node, block, ())
                if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                    first_line = min(each.lineno for each in [node, *node.decorator_list])
                    self._definitions[file, first_line] = node
        return self.trees[file]

    def definition(self, function: Any) -> Any:
        """Its node, if it is the repo's."""
        code = getattr(function, "__code__", None)
        if code is None or code.co_filename not in self.sources:
            return None
        self.tree(code.co_filename)
        return self._definitions.get((code.co_filename, code.co_firstlineno))

    def is_ours(self, kind: type) -> bool:
        if kind not in self._ours:
            self._ours[kind] = any(self._file_of(each) in self.sources for each in kind.__mro__)
        return self._ours[kind]

    def is_of_target(self, api: Api) -> bool:
        """What a class of the target inherits counts too."""
        owner = self.public.get(api.label.partition(".")[0])
        return any(self._file_of(each) in self.targets for each in (self.live.get(api.label), owner))

    def imported_sources(self) -> list[ModuleType]:
        """The repo's own modules that have been imported so far."""
        found: list[ModuleType] = []
        for module in list(sys.modules.values()):
            with suppress(Exception):
                if vars(module).get("__file__") in self.sources:
                    found.append(module)
        return found

    def _public(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for module in [*self.modules, *self.imported_sources()]:
            for name, thing in list(vars(module).items()):
                defined = issubclass(type(thing), (type, FunctionType))
                if defined and not name.startswith("_") and self._file_of(thing) in self.sources:
                    found.setdefault(name, thing)
        return found

    def _file_of(self, thing: Any) -> str | None:
        with suppress(Exception):
            code = getattr(code_holder(thing), "__code__", None)
            if code and not isinstance(thing, type):
                return code.co_filename
            return getattr(sys.modules.get(str(getattr(thing, "__module__", ""))), "__file__", None)
        return None

    def _list(self, module: ModuleType, *, private: bool) -> None:
        exported = getattr(module, "__all__", ())
        for name, thing in list(vars(module).items()):
            if name.startswith("__"):
                continue
            self.atoms[""].add(thing)
            with suppress(Exception):  # what cannot be looked at, such as a lazy proxy, is not an entry
                self._add(module, name, thing, public=private or not name.startswith("_") or name in exported)

    def _add(self, module: ModuleType, name: str, thing: Any, *, public: bool) -> None:
        if callbacks := [each for each in commands.callbacks(thing) if self._file_of(each) in self.targets]:
            for callback in callbacks:
                self.atoms[""].add_code(code_holder(callback), self.sources.__contains__)
            if commands.is_outermost(thing, module):
                self.live[name] = code_holder(callbacks[0])
                self.entries.append(commands.of_click(name, spelled(f"{module.__name__}:{name}"), thing))
            return
        if not callable(thing) or self._file_of(thing) not in self.targets:
            return
        self.atoms[""].add_code(code_holder(thing), self.sources.__contains__)
        if isinstance(thing, type):
            made = self.builders(thing) if public else []
            self.entries += [api for api in made if api not in self.entries]
        elif path := path_of(thing, module.__name__, name):
            if public:
                self.entries.append(self.function(name, spelled(path), thing))
            elif thing.__doc__ or thing.__annotations__:
                self.helpers[name] = self.function(name, spelled(path), thing)

    def find(self, name: str) -> Api | None:
        """A function, class or `Class.function` of the repo, by how an example writes it."""
        owner = name.partition(".")[0]
        thing = self.public.get(owner)
        with suppress(Exception):
            if isinstance(thing, type):
                self.makers(thing)
            elif owner not in self.named and (head := refer(thing)):
                self.function(owner, head, thing)
        return self.named.get(name)

    @cached_property
    def is_async(self) -> bool:
        nodes = (node for file in self.targets if file in self.trees for node in ast.walk(self.trees[file]))
        return any(isinstance(node, ast.AsyncFunctionDef) for node in nodes)

    @cached_property
    def outer(self) -> list[Api]:
        """What the package offers from other modules that use the target."""
        found: list[Api | None] = []
        for name, thing in self.public.items():
            exported = "." not in (path_of(thing) or ".").partition(":")[0]
            if not exported or self._file_of(thing) in self.targets or len(found) == _MOST_OUTER:
                continue
            uses = list(vars(sys.modules[thing.__module__]).values())
            if any(each is module for each in uses for module in self.modules) or any(
                self._file_of(each) in self.targets for each in uses
            ):
                found.append(self.find(name))
        return [api for api in found if api]

    def function(self, label: str, head: str, thing: Any) -> Api:
        api = self._api(label, "function", head, thing)
        if self.atoms[label].reads_argv:
            api = commands.with_argv(api)
        self.named[label] = api
        return api

    def builders(self, kind: type) -> list[Api]:
        """Its makers, and the constructors of its subclasses."""
        found = list(self.makers(kind))
        for subclass in self.subclasses(kind):
            found += self.makers(subclass)[:1]
        return found

    def subclasses(self, kind: type) -> list[type]:
        """Those that can be made and imported."""
        found: list[type] = []
        for subclass in type.__subclasses__(kind):
            if self._file_of(subclass) in self.sources:
                if refer(subclass) and not inspect.isabstract(subclass):
                    found.append(subclass)
                found += self.subclasses(subclass)
        return list(dict.fromkeys(found))[:_MOST_SUBCLASSES]

    def makers(self, kind: type) -> list[Api]:
        """The constructor, and the class's own functions."""
        if kind in self._makers:
            return self._makers[kind]
        found: list[Api] = []
        self._makers[kind] = found
        path = path_of(kind)
        if not path or getattr(kind, "_is_protocol", False):
            return found
        if not issubclass(kind, Enum):
            api = replace(self._api(kind.__name__, "function", spelled(path), kind), returns=(("class", path),))
            if not inspect.isabstract(kind):
                self.named[api.label] = api
                found.append(api)
            elif not self.subclasses(kind):
                found.append(members.completed(api, kind))
        for name, member in self._defined(kind).items():
            label = f"{kind.__name__}.{name}"
            head = f"{spelled(path)}.{name}"
            if type(member) in (classmethod, staticmethod) and not name.startswith("_"):
                found.append(self.function(label, head, getattr(kind, name)))
            elif issubclass(type(member), kind) and issubclass(kind, Enum):
                found.append(Api(label, "constant", head, returns=(("class", path),)))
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
            key: Any = (value.__code__, getattr(code_holder(value), "__code__", None))
            if key not in self._members:
                self._members[key] = self._of_function(value) if value.__code__.co_filename in self.sources else []
            return self._members[key]
        if kind in (list, tuple) and value and self.is_ours(type(value[0])):
            return _ITEM
        if kind not in self._members:
            self._members[kind] = self._of_object(value, kind) if self.is_ours(kind) else []
        return self._members[kind]

    def member(self, value: Any, name: str) -> Api | None:
        """One that its class does not list: an attribute, or what `__getattr__` gives."""
        with suppress(Exception):
            if self.is_ours(type(value)) and not name.startswith("_"):
                found = getattr(value, name)
                if inspect.ismethod(found):
                    return self._api(f"{type(found.__self__).__name__}.{name}", "method", name, found)
                return Api(f"{type(value).__name__}.__getattr__", "get", name)
        return None

    def _of_function(self, function: Any) -> list[Api]:
        owner = function.__code__.co_name
        found = [self._api(f"{owner}.__call__", "call", "", function)] * 3
        for name, member in vars(function).items():
            if not name.startswith("_") and getattr(member, "__code__", None) and self._file_of(member) in self.sources:
                found.append(self._api(f"{owner}.{name}", "method", name, member))
        return found

    def _of_object(self, value: Any, kind: type) -> list[Api]:
        found = list(self.methods(kind))
        with suppress(Exception):
            for name, held in vars(value).items():
                if not name.startswith("_") and self.is_ours(type(held)):
                    found.append(Api(f"{kind.__name__}.{name}", "get", name))
        return found

    def methods(self, kind: type) -> list[Api]:
        """With its properties and operators. Those of the target are there three times."""
        if kind not in self._methods:
            defined = self._defined(kind)
            self._methods[kind] = members.container_members(kind, defined)
            for name, member in defined.items():
                with suppress(Exception):  # one member that cannot be looked at leaves the others
                    weight = 3 if self._file_of(member) in self.targets else 1
                    self._methods[kind] += self._ways_to_use(kind, name, member) * weight
        return self._methods[kind]

    def prepare(self, labels: Iterable[str]) -> None:
        """Reads the classes that these calls have met, so that each worker need not."""
        for label in [*labels, *(api.label for api in [*self.entries, *self.outer[:1]])]:
            kind = self.public.get(label.partition(".")[0])
            if isinstance(kind, type):
                self.methods(kind)

    def _ways_to_use(self, kind: type, name: str, member: Any) -> list[Api]:
        label = f"{kind.__name__}.{name}"
        if name == "__getattr__":
            self.live[label] = member
            return [Api(label, "get", "name")]
        if name.startswith("_") and name not in (*OPERATORS, "__call__"):
            return []
        if isinstance(member, (property, cached_property)) or members.is_lazy_attribute(member):
            found = [Api(label, "get", name)]
            if setter := getattr(member, "fset", None):
                given = self._api(label, "set", name, setter).params[-1]
                found.append(Api(label, "set", name, (replace(given, name="value"),)))
            self.live[label] = getattr(member, "fget", None) or getattr(member, "func", None)
            return found
        if isinstance(member, (staticmethod, type)) or not callable(member):
            return []
        if not isinstance(code_holder(member), FunctionType):
            return []
        api = self._api(label, members.form_of(name), name, MethodType(member, kind))
        if name == "__enter__":
            return [api, replace(api, form="enter")]
        return [members.with_operands(api, kind) if api.form == "operator" else api]

    def _api(self, label: str, form: str, head: str, thing: Any) -> Api:
        function = code_holder(thing)
        self.live[label] = function
        self.atoms[label].add_code(function, self.sources.__contains__)
        if self._file_of(function) in self.targets:
            self.atoms[""].add_code(function, self.sources.__contains__)
        if isinstance(thing, type):
            for member in self._defined(thing).values():
                if type(member) is not str:
                    self.atoms[label].add(member)
        if "." in label:
            owner = getattr(thing, "__self__", None)
            for name, member in self._defined(owner if isinstance(owner, type) else type(owner)).items():
                if not name.startswith("__"):
                    self.atoms[label].add(member)
        params, returns = self._signatures.of(thing, self.trees)
        return Api(label, form, head, params, returns, members.answers(self.definition(function)))
