"""Third-party packages, imported once in the server and kept out of `sys.modules` until a fork imports them.

At that moment the fork checks that importing them afresh would give the same. If not, it asks for a cold run.
"""

# ruff: noqa: PTH116, PTH208 (pathlib would call what a test has mocked)
from __future__ import annotations

import importlib
import os
import sys
import warnings
from contextlib import contextmanager, suppress
from os import _exit, close, listdir, stat, write  # by name, because tests replace them with mocks
from os import open as open_file
from types import ModuleType
from typing import Any, Callable, Generator, Iterable

from ..request import Group

_MACHINERY: Any = sys.modules["_frozen_importlib"]
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_INSTALLED = ("/site-packages/", "/dist-packages/")


def top_of(module: str) -> str:
    return module.partition(".")[0]


def intercept(before: Callable[[str], object], after: Callable[[str, Any], object]) -> Callable[[], None]:
    """Hear of each import ahead of every finder, which pytest's own would not allow. Returns the undoing."""
    original = _MACHINERY._find_and_load

    def _find_and_load(name: str, importer: Any) -> Any:
        before(name)
        module = original(name, importer)
        after(name, module)
        return module

    # Tracebacks, warnings and the tracer pass over frames of this file name.
    _find_and_load.__code__ = _find_and_load.__code__.replace(co_filename=original.__code__.co_filename)
    _MACHINERY._find_and_load = _find_and_load
    return lambda: setattr(_MACHINERY, "_find_and_load", original)


def collect(names: set[str]) -> Callable[[], None]:
    """Add the top-level name of each import, found or not, until the result is called."""
    return intercept(lambda name: names.add(top_of(name)), lambda _name, _module: None)


class Libraries:
    def __init__(self, notes: str) -> None:
        self.rewriter: Any = None  # pytest's import hook
        self.groups: dict[str, Group] = {}  # by top-level name
        self.in_sight: set[str] = set()  # the server's own packages
        self._notes = notes
        self._hidden: dict[str, dict[str, ModuleType]] = {}
        self._base = {"sitecustomize", "usercustomize"}  # every top-level name that was looked for
        self._path = list(sys.path)
        self._variables = dict(os.environ)
        self._places = tuple(f"{entry}/" for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry)
        self._noted: set[str] = set()

    @contextmanager
    def as_base(self) -> Generator[None, None, None]:
        """What is imported here stays in sight of every fork."""
        undo = collect(self._base)
        yield
        undo()
        self.in_sight.update(map(top_of, sys.modules))
        self._base |= self.in_sight
        self._noted.update(sys.modules)

    def load(self, groups: Iterable[Group]) -> None:
        self.reveal()
        for group in groups:
            self.import_all(group)
            self.groups.update(dict.fromkeys(group["holds"], group))
        self._noted.update(sys.modules)
        for name in list(sys.modules):
            if top_of(name) in self.groups:
                self._hidden.setdefault(top_of(name), {})[name] = sys.modules.pop(name)

    def import_all(self, group: Group) -> None:
        rewriter = self.rewriter if group["rewritten"] else None
        if rewriter:
            rewriter.mark_rewrite(*(name for name in group["rewritten"] if name not in sys.modules))
            sys.meta_path.insert(0, rewriter)
        try:
            with warnings.catch_warnings():
                for name in group["modules"]:
                    importlib.import_module(name)
        finally:
            if rewriter:
                sys.meta_path.remove(rewriter)

    def reveal(self, names: Iterable[str] | None = None) -> None:
        for name in list(self._hidden) if names is None else names:
            sys.modules.update(self._hidden.pop(name, {}))

    def enter(self, roots: Iterable[str]) -> None:
        """Called in a fork, before any code of the repo."""
        for root in roots:
            for name in _provided(root, self._base):
                if name not in self.in_sight or not _is_bare_folder(root, name):
                    self._give_up("")
        intercept(self._before, self._after)

    def _before(self, name: str) -> None:
        if top_of(name) not in self._hidden or (name == top_of(name) and name in sys.modules):
            return
        needed = [top_of(name)]
        for top in needed:
            needed += [other for other in self.groups[top]["needs"] if other in self._hidden and other not in needed]
        sought = {other for top in needed for other in self.groups[top]["needs"]}
        folders = [entry for entry in sys.path if entry not in self._path]
        shadowed = {found for folder in folders for found in _provided(folder, sought)}
        for top in needed:
            group = self.groups[top]
            altered = any(os.environ.get(key) != self._variables.get(key) for key in group["variables"])
            stubbed = top in sys.modules or any(other in sys.modules for other in group["lacks"])
            if altered or stubbed or shadowed.intersection(group["needs"]):
                self._give_up(top)
        self.reveal(needed)
        if "numpy" in needed and "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()  # unlike `random`, it does not notice a fork

    def _after(self, name: str, module: Any) -> None:
        if name not in self._noted:
            self._noted.add(name)
            if top_of(name) not in self.in_sight and self.is_installed(module):
                loader: object = module.__dict__.get("__loader__")
                rewritten = type(loader).__name__ == "AssertionRewritingHook"
                self._note(f"{'rewritten' if rewritten else 'imported'} {name}")

    def is_installed(self, module: object) -> bool:
        if type(module) is not ModuleType:  # others can load more on being looked at
            return False
        file = str(vars(module).get("__file__"))
        outside = file.startswith(tuple(f"{entry}/" for entry in self._path))
        return outside and (file.startswith(self._places) or any(part in file for part in _INSTALLED))

    def _give_up(self, package: str) -> None:
        self._note(f"unfit {package}")
        _exit(1)

    def _note(self, line: str) -> None:
        with suppress(OSError, ValueError):
            descriptor = open_file(self._notes, _APPEND, 0o644)
            write(descriptor, f"\n{line}\n".encode())
            close(descriptor)


def _provided(folder: str, names: set[str]) -> set[str]:
    """Those of the names that an import might find in the folder."""
    try:
        entries = [entry.partition(".") for entry in listdir(folder or ".")]
    except (OSError, TypeError):
        return set()
    return {name for name, _, end in entries if name in names and end.split(".")[-1] in ("", "py", "pyc", "so")}


def _is_bare_folder(root: str, name: str) -> bool:
    """A folder with no `__init__` loses to a module later on the path."""
    try:
        stat(f"{root}/{name}/.")
    except OSError:
        return False
    beside = any(entry.startswith(f"{name}.") for entry in listdir(root))
    return not beside and not _provided(f"{root}/{name}", {"__init__"})
