"""Finds the name under which the project defines a function, given what stands there now."""

from __future__ import annotations

import ast
import functools
import sys
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any, Iterator

from ..files import Files
from ..probes.values import attributes, class_of, derives

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Definitions:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._modules: dict[tuple[str, ...], dict[str, Path]] = {}

    def replaced_by(self, frame: FrameType, callee: object, caller: FrameType) -> str | None:
        """The project's name for what `callee`, a code object or a mock, has replaced."""
        modules = self._source_modules()
        for module, name, value in self._candidates(frame, caller, modules):
            if _leads_to(value, callee) and self._defines(module, name, modules):
                return f"{module}.{name}"
        return None

    def _candidates(
        self, frame: FrameType, caller: FrameType, modules: dict[str, Path]
    ) -> Iterator[tuple[str, str, object]]:
        """Whatever the calling file could reach by a name that it mentions."""
        file = self._files.stage / caller.f_code.co_filename
        words = _words(file)
        local = dict(caller.f_locals)
        holders = list(local.values())
        if frame.f_code.co_varnames:  # the first may be `self`
            holders.append(frame.f_locals.get(frame.f_code.co_varnames[0]))
        for module in modules.keys() & sys.modules.keys():
            members: dict[str, Any] = getattr(sys.modules[module], "__dict__", {})
            for name in [word for word in words if word in members]:
                holders.append(members[name])
                yield module, name, members[name]
        for holder in holders:
            if derives(holder, type):
                kind: Any = holder
                own: dict[str, Any] = {}
            else:
                kind = class_of(holder)
                own = attributes(holder)
            for base in kind.__mro__:
                if base.__module__ not in modules:
                    continue
                for name, value in (*base.__dict__.items(), *own.items()):
                    yield base.__module__, f"{base.__qualname__}.{name}", value
        for alias, (module, name) in _imports(file, "").items():
            yield module, name, local.get(alias, caller.f_globals.get(alias))

    def _defines(self, module: str, name: str, modules: dict[str, Path], depth: int = 0) -> bool:
        if module not in modules or depth > 5:
            return False
        file = modules[module]
        if name in _definitions(file):
            return True
        package = module if file.name == "__init__.py" else module.rpartition(".")[0]
        imports = _imports(file, package)
        if name in imports:
            return self._defines(*imports[name], modules, depth + 1)
        starred = [origin for origin, imported in imports.values() if imported == "*"]
        return any(self._defines(origin, name, modules, depth + 1) for origin in starred)

    def _source_modules(self) -> dict[str, Path]:
        """The source files, by the name that each would be imported under if nothing shadowed it."""
        roots = tuple(self._files.roots())
        if roots not in self._modules:
            found = self._modules[roots] = {}
            for root in roots:
                for file in self._files.sources:
                    if file.startswith(f"{root}/"):
                        found.setdefault(_module_name(file, root), Path(file))
        return self._modules[roots]


def _module_name(file: str, root: str) -> str:
    name = file[len(root) + 1 : -len(".py")].replace("/", ".")
    if name.endswith(".__init__"):
        return name[: -len(".__init__")]
    return name


def _leads_to(value: Any, callee: object, depth: int = 0) -> bool:
    kind = class_of(value)
    if value is callee:
        return True
    if depth > 4 or not isinstance(callee, CodeType):
        return kind in (staticmethod, classmethod) and value.__func__ is callee
    if kind is FunctionType:
        return value.__code__ is callee
    if kind in (staticmethod, classmethod, MethodType):
        inner: list[Any] = [value.__func__]
    elif kind is property:
        inner = [value.fget]
    elif kind is functools.partial:
        inner = [value.func]
    elif derives(value, type):
        if depth:
            return False
        inner = list(value.__dict__.values())
    else:
        inner = [kind.__dict__.get("__call__")]
    return any(_leads_to(each, callee, depth + 1) for each in inner if each is not None)


@functools.lru_cache(maxsize=None)
def _syntax(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


@functools.lru_cache(maxsize=None)
def _words(file: Path) -> frozenset[str]:
    """The identifiers in a file, including those in strings."""
    words: set[str] = set()
    for node in ast.walk(_syntax(file)):
        for field in ("id", "attr", "name", "value"):
            word = getattr(node, field, None)
            if isinstance(word, str) and word.isidentifier():
                words.add(word)
    return frozenset(words)


@functools.lru_cache(maxsize=None)
def _imports(file: Path, package: str) -> dict[str, tuple[str, str]]:
    found: dict[str, tuple[str, str]] = {}
    for node in ast.walk(_syntax(file)):
        if isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, (above, node.module)))
            for each in node.names:
                if each.name == "*":
                    found[f"*{module}"] = (module, "*")
                else:
                    found[each.asname or each.name] = (module, each.name)
    return found


@functools.lru_cache(maxsize=None)
def _definitions(file: Path) -> frozenset[str]:
    """The names that a file defines, except those that it also assigns to: they are meant to be replaced."""
    hooks: set[str] = set()
    for node in ast.walk(_syntax(file)):
        if isinstance(node, ast.Global):
            hooks.update(node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            hooks.add(node.attr)
    return frozenset(name for name in _defined(_syntax(file), "") if name.rpartition(".")[2] not in hooks)


def _defined(node: ast.AST, prefix: str) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _DEFINITIONS):
            yield prefix + child.name
        if isinstance(child, ast.ClassDef):
            yield from _defined(child, f"{prefix}{child.name}.")
        elif isinstance(child, (ast.If, ast.Try, ast.ExceptHandler)):
            yield from _defined(child, prefix)


def is_checked(file: Path, line: int) -> bool:
    """Whether the call on this line is within an assertion, or is assigned to a name that an assertion checks."""
    nodes: list[ast.AST] = []
    for function in ast.walk(_syntax(file)):
        if isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)) and _spans(function, line):
            nodes += ast.walk(function)
    checks = [node for node in nodes if _is_assertion(node)]
    if any(_spans(check, line) for check in checks):
        return True
    assigned: list[ast.expr] = []
    for node in nodes:
        if isinstance(node, ast.Assign) and _spans(node, line):
            assigned += node.targets
    return bool(_names(assigned) & _names(checks))


def _is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        called = getattr(node.func, "attr", "")
        return called.startswith("assert") and not called.startswith("assert_")  # the latter are a mock's
    return isinstance(node, ast.Assert)


def _spans(node: Any, line: int) -> bool:
    return node.lineno <= line <= node.end_lineno


def _names(nodes: list[Any]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        names.update(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return names - {"self"}
