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


def top_level(module: str) -> str:
    return module.partition(".")[0]


def intercept(before: Callable[[str], object], after: Callable[[str, Any], object]) -> Callable[[], None]:
    """Reports each import ahead of every finder, even pytest's. Returns a function that undoes this."""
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


def record_imports(names: set[str]) -> Callable[[], None]:
    """Adds the top-level name of each import, found or not, to `names`, until the result is called."""
    return intercept(lambda name: names.add(top_level(name)), lambda _name, _module: None)


class Libraries:
    def __init__(self, notes: str) -> None:
        self.rewriter: Any = None  # pytest's import hook
        self.groups: dict[str, Group] = {}  # by top-level name
        self.visible: set[str] = set()  # the server's own packages, which are never hidden
        self._notes = notes
        self._hidden: dict[str, dict[str, ModuleType]] = {}
        self._base = {"sitecustomize", "usercustomize"}  # every top-level name that was looked for
        self._path = list(sys.path)
        self._variables = dict(os.environ)
        python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        self._python_path = tuple(f"{entry}/" for entry in python_path if entry)
        self._noted: set[str] = set()

    @contextmanager
    def as_base(self) -> Generator[None, None, None]:
        """What is imported here stays visible to every fork."""
        undo = record_imports(self._base)
        yield
        undo()
        self.visible.update(map(top_level, sys.modules))
        self._base |= self.visible
        self._noted.update(sys.modules)

    def load(self, groups: Iterable[Group]) -> None:
        self.reveal()
        for group in groups:
            self.import_all(group)
            self.groups.update(dict.fromkeys(group["holds"], group))
        self._noted.update(sys.modules)
        for name in list(sys.modules):
            top = top_level(name)
            if top in self.groups:
                hidden = self._hidden.setdefault(top, {})
                hidden[name] = sys.modules.pop(name)

    def import_all(self, group: Group) -> None:
        rewriter = self.rewriter if group["rewritten"] else None
        if rewriter:
            new_names = [name for name in group["rewritten"] if name not in sys.modules]
            rewriter.mark_rewrite(*new_names)
            sys.meta_path.insert(0, rewriter)
        try:
            with warnings.catch_warnings():
                for name in group["modules"]:
                    importlib.import_module(name)
        finally:
            if rewriter:
                sys.meta_path.remove(rewriter)

    def reveal(self, names: Iterable[str] | None = None) -> None:
        if names is None:
            names = list(self._hidden)
        for name in names:
            sys.modules.update(self._hidden.pop(name, {}))

    def enter(self, roots: Iterable[str]) -> None:
        """Called in a fork, before any code of the repo."""
        for root in roots:
            for name in _provided(root, self._base):
                if name not in self.visible or not _is_bare_folder(root, name):
                    self._give_up("")
        intercept(self._before, self._after)

    def _before(self, name: str) -> None:
        top = top_level(name)
        if top not in self._hidden:
            return
        if name == top and name in sys.modules:
            return
        needed = self._with_dependencies(top)
        shadowed = self._shadowed_names(needed)
        for package in needed:
            group = self.groups[package]
            altered = any(os.environ.get(key) != self._variables.get(key) for key in group["variables"])
            stubbed = package in sys.modules or any(other in sys.modules for other in group["lacks"])
            if altered or stubbed or shadowed.intersection(group["needs"]):
                self._give_up(package)
        self.reveal(needed)
        if "numpy" in needed and "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()  # unlike `random`, it does not notice a fork

    def _with_dependencies(self, top: str) -> list[str]:
        """The package, and all the hidden packages that it needs."""
        needed = [top]
        for package in needed:  # the list grows as it is read
            for other in self.groups[package]["needs"]:
                if other in self._hidden and other not in needed:
                    needed.append(other)
        return needed

    def _shadowed_names(self, packages: list[str]) -> set[str]:
        """What the packages import, and would now find in a folder that the fork has put on the path."""
        imported: set[str] = set()
        for package in packages:
            imported.update(self.groups[package]["needs"])
        shadowed: set[str] = set()
        for folder in sys.path:
            if folder not in self._path:
                shadowed |= _provided(folder, imported)
        return shadowed

    def _after(self, name: str, module: Any) -> None:
        if name in self._noted:
            return
        self._noted.add(name)
        if top_level(name) in self.visible or not self.is_installed(module):
            return
        loader: object = module.__dict__.get("__loader__")
        if type(loader).__name__ == "AssertionRewritingHook":
            self._note(f"rewritten {name}")
        else:
            self._note(f"imported {name}")

    def is_installed(self, module: object) -> bool:
        if type(module) is not ModuleType:  # a lazy module would load more when it is inspected
            return False
        file = str(vars(module).get("__file__"))
        server_path = tuple(f"{entry}/" for entry in self._path)
        if not file.startswith(server_path):
            return False
        return file.startswith(self._python_path) or any(part in file for part in _INSTALLED)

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
        entries = listdir(folder or ".")
    except (OSError, TypeError):
        return set()
    found: set[str] = set()
    for entry in entries:
        name, _, suffixes = entry.partition(".")
        extension = suffixes.split(".")[-1]
        if name in names and extension in ("", "py", "pyc", "so"):
            found.add(name)
    return found


def _is_bare_folder(root: str, name: str) -> bool:
    """A folder with no `__init__` loses to a module later on the path."""
    try:
        stat(f"{root}/{name}/.")
    except OSError:
        return False
    if any(entry.startswith(f"{name}.") for entry in listdir(root)):
        return False
    return not _provided(f"{root}/{name}", {"__init__"})
