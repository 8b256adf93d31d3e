"""Tries packages in a fork, to see which of them the server can import on behalf of later runs."""

from __future__ import annotations

import builtins
import json
import os
import signal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ..request import Group, Vetting
from . import leftovers
from .libraries import Libraries, record_imports, top_level

_SECONDS = 60
_FILE_EVENTS = ("open", "os.listdir", "os.scandir", "os.mkdir")


class _Spy:
    """Records the imports, the environment variables and the writable files that a package uses as it loads."""

    def __init__(self, writable: list[str]) -> None:
        self.needs: set[str] = set()
        self.variables: set[str] = set()
        self.used_writable_files = False
        self._writable = tuple(f"{folder}/" for folder in writable)
        environment: Any = type(os.environ)
        plain_import = builtins.__import__
        plain_get = environment.__getitem__
        plain_stat = os.stat

        def spy_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            if not level:
                self.needs.add(top_level(name))
            return plain_import(name, globals, locals, fromlist, level)

        def spy_get(mapping: Any, key: Any) -> Any:
            self.variables.add(os.fsdecode(key))
            return plain_get(mapping, key)

        def spy_stat(path: Any, **options: Any) -> os.stat_result:
            self._on_audit_event("open", (path,))  # a file that is absent now may be in the next tree
            return plain_stat(path, **options)

        builtins.__import__ = spy_import
        environment.__getitem__ = spy_get
        os.stat = spy_stat
        record_imports(self.needs)
        sys.addaudithook(self._on_audit_event)

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FILE_EVENTS and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))  # noqa: PTH100
            if f"{path}/".startswith(self._writable):
                self.used_writable_files = True


def main(vetting: Vetting, libraries: Libraries) -> NoReturn:
    """Prints each group that is fit. A process that has imported an unfit one ends, and its parent goes on."""
    answers = os.dup(1)
    os.dup2(2, 1)
    libraries.reveal()
    spy = _Spy(vetting["writable"])
    refused = set(vetting["refused"])
    for group in vetting["groups"]:
        child = os.fork()
        if child:
            _, status = os.waitpid(child, 0)
            if status == 0:  # the child has dealt with all the remaining groups
                break
            refused.update(group["holds"])
            continue
        signal.alarm(_SECONDS)
        with suppress(BaseException):
            if _try_import(group, libraries, spy) and refused.isdisjoint(group["needs"]):
                signal.alarm(0)
                os.write(answers, json.dumps(group).encode() + b"\n")
                continue
        os._exit(1)
    os._exit(0)


def _try_import(group: Group, libraries: Libraries, spy: _Spy) -> bool:
    """Imports the group and fills in its fields. Returns whether the import had no side effects."""
    spy.needs.clear()
    leftovers.clear_and_describe()  # an unfit package may have left files
    state_before = _state()
    modules_before = set(sys.modules)
    spy.variables.clear()
    functions = _functions(libraries, group)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")  # a repo's filters may make any of them an error
        libraries.import_all(group)
    variables = set(spy.variables)
    packages = set(group["holds"])
    for name in set(sys.modules) - modules_before:
        if libraries.is_installed(sys.modules[name]):
            packages.add(top_level(name))
    group["holds"] = sorted(packages - libraries.visible)
    needs = spy.needs.union(group["holds"])
    for package in packages:
        if package in libraries.groups:
            needs.update(libraries.groups[package]["needs"])
            variables.update(libraries.groups[package]["variables"])
    group["needs"] = sorted(needs)
    group["variables"] = sorted(variables)
    group["lacks"] = [name for name in group["needs"] if name not in sys.modules]
    libraries.groups.update(dict.fromkeys(group["holds"], group))
    patched = any(scope.get(name) is not value for scope, name, value in functions)
    if warned or patched or spy.used_writable_files:
        return False
    return _state() == state_before


def _state() -> list[object]:
    """What a fork would lose, or share with other forks, or have without having asked for it."""
    folders = ["/proc/self/task", "/proc/self/fd", *leftovers.folders()]
    counts = [len(list(Path(folder).iterdir())) for folder in folders]
    children = False
    with suppress(ChildProcessError):
        children = bool(os.waitpid(-1, os.WNOHANG))
    handlers = [signal.getsignal(number) for number in range(1, signal.SIGRTMIN - 2)]
    hooks = [sys.stdout, sys.stderr, sys.excepthook, sys.gettrace(), sys.getprofile(), sys.getrecursionlimit()]
    return [counts, children, handlers, hooks, list(sys.path), dict(os.environ), Path.cwd()]


def _functions(libraries: Libraries, group: Group) -> list[tuple[Any, str, object]]:
    """The functions, classes and methods of other packages, with the place of each."""
    own = set(group["holds"])
    for name in group["holds"]:
        if name in libraries.groups:
            own.update(libraries.groups[name]["holds"])
    found: list[tuple[Any, str, object]] = []
    for name, module in list(sys.modules.items()):
        if top_level(name) not in own and type(module) is type(os):
            found += _callables(vars(module))
    classes = {id(value): vars(value) for _, _, value in found if issubclass(type(value), type)}
    for scope in classes.values():
        found += _callables(scope)
    return found


def _callables(scope: Any) -> list[tuple[Any, str, object]]:
    return [(scope, name, value) for name, value in scope.items() if callable(value)]
