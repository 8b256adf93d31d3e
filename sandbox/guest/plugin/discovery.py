"""Watches unittest's discovery under the project's own command: narrows it, and learns where each test came from."""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, ContextManager, Iterator, NamedTuple

_PACKAGE_FILES = ("__init__.py", "__main__.py")  # these tend to import the tests of other files


class Found(NamedTuple):
    file: Path
    names: tuple[str, ...]  # the parts of its id after the file
    case: Any


class Discovery:
    def __init__(
        self,
        stage: Path,
        files: list[str] | None,
        avoid: list[str],
        importing: Callable[[str], ContextManager[object]] = lambda _path: nullcontext(),
        fail: Callable[[str, BaseException], object] = lambda _path, _error: None,
    ) -> None:
        """Only `files`, which may be folders, are imported; with None, all that the command finds but for `avoid`."""
        self._stage = stage
        self._files = files
        self._importing = importing
        self._fail = fail
        self._avoid = {str(stage / path) for path in avoid}
        self._loading: list[str] = []
        self._loaded_from: dict[int, tuple[object, ModuleType]] = {}  # holding the test keeps its id its own
        self.broken: list[str] = []

    def start(self) -> None:
        self._originals = [
            self._wrap(unittest.TestLoader, "_find_test_path", self._find),
            self._wrap(unittest.TestLoader, "loadTestsFromModule", self._load),
            self._wrap(unittest.loader, "_make_failed_test", self._failed),
        ]

    def stop(self) -> None:
        """The project's tests may use unittest's loader too."""
        for owner, name, original in self._originals:
            setattr(owner, name, original)

    def tests(self, suite: Any) -> list[Found]:
        """The wanted tests of the suite, in its order."""
        found: list[Found] = []
        origins: dict[tuple[Path, tuple[str, ...]], list[object]] = {}
        for case in _flatten(suite):
            _, module = self._loaded_from.get(id(case), (None, None))
            file = self._file_of(case, module)
            names = _names_of(case)
            if file is None or not self._is_wanted(str(file)):
                continue
            earlier = origins.setdefault((file, names), [])
            if earlier and module is not earlier[0]:
                continue  # the same test, found a second time through an import
            earlier.append(module)
            if len(earlier) > 1:  # one method with other parameters, as `load_tests` can give
                names = (*names[:-1], f"{names[-1]}[{len(earlier)}]")
            found.append(Found(file, names, case))
        return found

    def _wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> tuple[Any, str, Any]:
        original = getattr(owner, name)

        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, wrapped)
        return owner, name, original

    def _find(self, find: Any, loader: Any, path: str, *args: Any, **kwargs: Any) -> Any:
        file = path if path.endswith(".py") else f"{path}/__init__.py"
        on_the_way = any(wanted.startswith(f"{path}/") for wanted in self._files or ())
        if file in self._avoid or not (on_the_way or self._is_wanted(path)):
            return None, False
        self._loading.append(os.path.relpath(file, self._stage))
        try:
            with self._importing(self._loading[-1]):
                return find(loader, path, *args, **kwargs)
        finally:
            self._loading.pop()

    def _load(self, load: Any, loader: Any, module: ModuleType, *args: Any, **kwargs: Any) -> Any:
        suite = load(loader, module, *args, **kwargs)
        for case in _flatten(suite):
            self._loaded_from.setdefault(id(case), (case, module))
        return suite

    def _failed(self, make: Any, name: str, exception: BaseException, *args: Any, **kwargs: Any) -> Any:
        error = sys.exc_info()[1] or exception  # unittest itself keeps only the text
        path = self._loading[-1] if self._loading else self._first_file_in(error)
        self.broken.append(path)
        self._fail(path, error)
        return make(name, exception, *args, **kwargs)

    def _first_file_in(self, error: BaseException) -> str:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            name = frame.f_code.co_filename
            if name.startswith(f"{self._stage}/"):
                return os.path.relpath(name, self._stage)
        return os.path.relpath(getattr(error, "filename", None) or self._stage, self._stage)

    def _is_wanted(self, path: str) -> bool:
        return self._files is None or any(f"{path}/".startswith(f"{wanted}/") for wanted in self._files)

    def _file_of(self, case: Any, loaded_from: ModuleType | None) -> Path | None:
        """None for what stands in for a file that failed to load or was skipped whole."""
        if type(case).__module__ == "unittest.loader":
            return None
        loading = getattr(loaded_from, "__file__", None)
        defining = getattr(sys.modules.get(type(case).__module__), "__file__", None)
        names = [loading, defining]
        if str(loading).endswith(_PACKAGE_FILES):
            names.reverse()
        doctest = getattr(case, "_dt_test", None)
        names.append(getattr(doctest, "filename", None))
        for name in filter(None, names):
            file = Path(os.path.abspath(name))  # noqa: PTH100
            if self._stage in file.parents:
                return file
        return None


def _flatten(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for each in suite:
            yield from _flatten(each)
    elif isinstance(suite, unittest.TestCase):
        yield suite


def _names_of(case: Any) -> tuple[str, ...]:
    """A doctest, or a function that unittest has wrapped, has a name of its own and no class worth naming."""
    if type(case).__module__ in ("doctest", "unittest.case"):
        return (case.id(),)
    return type(case).__name__, case._testMethodName
