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
from .libraries import Libraries, collect, top_of

_SECONDS = 60
_FILE_EVENTS = ("open", "os.listdir", "os.scandir", "os.mkdir")


class _Spy:
    def __init__(self, writable: list[str]) -> None:
        self.needs: set[str] = set()
        self.variables: set[str] = set()
        self.meddled = False
        self._writable = tuple(f"{folder}/" for folder in writable)
        environment: Any = type(os.environ)
        plain_import = builtins.__import__
        plain_get, plain_stat = environment.__getitem__, os.stat

        def spy_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            if not level:
                self.needs.add(top_of(name))
            return plain_import(name, globals, locals, fromlist, level)

        def spy_get(mapping: Any, key: Any) -> Any:
            self.variables.add(os.fsdecode(key))
            return plain_get(mapping, key)

        def spy_stat(path: Any, **options: Any) -> os.stat_result:
            self._hear("open", (path,))  # a file that is absent now may be in the next tree
            return plain_stat(path, **options)

        builtins.__import__, environment.__getitem__, os.stat = spy_import, spy_get, spy_stat
        collect(self.needs)
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FILE_EVENTS and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))  # noqa: PTH100
            self.meddled |= f"{path}/".startswith(self._writable)


def main(vetting: Vetting, libraries: Libraries) -> NoReturn:
    """Prints each group that is fit. A process that has imported an unfit one ends, and its parent goes on."""
    answers = os.dup(1)
    os.dup2(2, 1)
    libraries.reveal()
    spy, refused = _Spy(vetting["writable"]), set(vetting["refused"])
    for group in vetting["groups"]:
        child = os.fork()
        if child:
            if not os.waitpid(child, 0)[1]:
                break
            refused.update(group["holds"])
            continue
        signal.alarm(_SECONDS)
        with suppress(BaseException):
            if _try(group, libraries, spy) and refused.isdisjoint(group["needs"]):
                signal.alarm(0)
                os.write(answers, json.dumps(group).encode() + b"\n")
                continue
        os._exit(1)
    os._exit(0)


def _try(group: Group, libraries: Libraries, spy: _Spy) -> bool:
    """Fills the group in."""
    spy.needs.clear()
    leftovers.survey()  # an unfit package may have left files
    before, known = _state(), set(sys.modules)
    spy.variables.clear()
    functions = _functions(libraries, group)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")  # a repo's filters may make any of them an error
        libraries.import_all(group)
    variables = set(spy.variables)
    loaded = {top_of(name) for name in set(sys.modules) - known if libraries.is_installed(sys.modules[name])}
    earlier = [libraries.groups[top] for top in sorted({*group["holds"], *loaded}) if top in libraries.groups]
    group["holds"] = sorted({*group["holds"], *loaded} - libraries.in_sight)
    group["needs"] = sorted(spy.needs.union(group["holds"], *(each["needs"] for each in earlier)))
    group["variables"] = sorted(variables.union(*(each["variables"] for each in earlier)))
    group["lacks"] = [name for name in group["needs"] if name not in sys.modules]
    libraries.groups.update(dict.fromkeys(group["holds"], group))
    patched = any(scope.get(name) is not value for scope, name, value in functions)
    return not (warned or patched or spy.meddled or _state() != before)


def _state() -> list[object]:
    """What a fork would lose, or share with other forks, or have without having asked for it."""
    counts = [
        len(list(Path(folder).iterdir())) for folder in ("/proc/self/task", "/proc/self/fd", *leftovers.folders())
    ]
    children = False
    with suppress(ChildProcessError):
        children = bool(os.waitpid(-1, os.WNOHANG))
    handlers = [signal.getsignal(number) for number in range(1, signal.SIGRTMIN - 2)]
    hooks = [sys.stdout, sys.stderr, sys.excepthook, sys.gettrace(), sys.getprofile(), sys.getrecursionlimit()]
    return [counts, children, handlers, hooks, list(sys.path), dict(os.environ), Path.cwd()]


def _functions(libraries: Libraries, group: Group) -> list[tuple[Any, str, object]]:
    """The functions, classes and methods of other packages, with the place of each."""
    own = {*group["holds"], *(top for name in group["holds"] for top in libraries.groups.get(name, group)["holds"])}
    modules = [module for name, module in sys.modules.items() if top_of(name) not in own and type(module) is type(os)]
    found: list[tuple[Any, str, object]] = [
        (vars(module), name, value) for module in modules for name, value in vars(module).items() if callable(value)
    ]
    classes = {id(value): vars(value) for _, _, value in found if issubclass(type(value), type)}
    return found + [
        (scope, name, value) for scope in classes.values() for name, value in scope.items() if callable(value)
    ]
