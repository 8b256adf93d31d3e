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


class Slots:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._modules: dict[tuple[str, ...], dict[str, Path]] = {}

    def taken_by(self, frame: FrameType, callee: object, caller: FrameType) -> str | None:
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
        words, local = _words(file), dict(caller.f_locals)
        holders = [*local.values(), *(frame.f_locals.get(name) for name in frame.f_code.co_varnames[:1])]
        for module in modules.keys() & sys.modules.keys():
            members: dict[str, Any] = getattr(sys.modules[module], "__dict__", {})
            for name in [word for word in words if word in members]:
                holders.append(members[name])
                yield module, name, members[name]
        for holder in holders:
            is_class = derives(holder, type)
            bases: Any = holder if is_class else class_of(holder)
            own: dict[str, Any] = {} if is_class else attributes(holder)
            for base in (base for base in bases.__mro__ if base.__module__ in modules):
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
        origins = [imports[name]] if name in imports else [(m, name) for m, star in imports.values() if star == "*"]
        return any(self._defines(*origin, modules, depth + 1) for origin in origins)

    def _source_modules(self) -> dict[str, Path]:
        """By the name that each would be imported under, if nothing shadowed it."""
        roots = tuple(self._files.roots())
        if roots not in self._modules:
            found = self._modules[roots] = {}
            for root in roots:
                for file in (file for file in self._files.sources if file.startswith(f"{root}/")):
                    name = file[len(root) + 1 : -len(".py")].replace("/", ".")
                    found.setdefault(name[: -len(".__init__")] if name.endswith(".__init__") else name, Path(file))
        return self._modules[roots]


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
    elif kind in (functools.partial, property):
        inner = [value.fget if kind is property else value.func]
    elif derives(value, type):
        inner = list(value.__dict__.values()) if not depth else []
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
    fields = (
        getattr(node, field, None) for node in ast.walk(_syntax(file)) for field in ("id", "attr", "name", "value")
    )
    return frozenset(word for word in fields if isinstance(word, str) and word.isidentifier())


@functools.lru_cache(maxsize=None)
def _imports(file: Path, package: str) -> dict[str, tuple[str, str]]:
    found: dict[str, tuple[str, str]] = {}
    for node in ast.walk(_syntax(file)):
        if isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, (above, node.module)))
            for each in node.names:
                found[f"*{module}" if each.name == "*" else each.asname or each.name] = (module, each.name)
    return found


@functools.lru_cache(maxsize=None)
def _definitions(file: Path) -> frozenset[str]:
    """Without those that the file itself assigns to: they are hooks, and meant to be replaced."""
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
    functions = (node for node in ast.walk(_syntax(file)) if isinstance(node, _DEFINITIONS[:2]) and _spans(node, line))
    nodes = [node for function in functions for node in ast.walk(function)]
    checks = [node for node in nodes if _is_assertion(node)]
    assigned = [target for n in nodes if isinstance(n, ast.Assign) and _spans(n, line) for target in n.targets]
    return any(_spans(check, line) for check in checks) or bool(_names(assigned) & _names(checks))


def _is_assertion(node: ast.AST) -> bool:
    called = getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""
    return isinstance(node, ast.Assert) or (called.startswith("assert") and not called.startswith("assert_"))


def _spans(node: Any, line: int) -> bool:
    return node.lineno <= line <= node.end_lineno


def _names(nodes: list[Any]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)} - {"self"}
