"""Keeps a file that cannot be imported from stopping the others, and picks the tests that were asked for."""

from __future__ import annotations

import linecache
import os
import re
import traceback
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, Generator

import pytest

from .. import frameworks
from ..channel import Channel
from ..request import MOST_TOLERATED, Request
from ..tracebacks import without_our_frames
from .bare_folders import is_bare
from .conditions import shuffled
from .failures import describe, only_skips, stack
from .sample import sampled
from .watchdog import Watchdog

_LEAST_SECONDS = 60  # importing a large dependency can take far longer than any test


class Collection:
    def __init__(self, request: Request, channel: Channel, watchdog: Watchdog) -> None:
        self._request, self._channel, self._watchdog = request, channel, watchdog
        self._stage = Path(request["stage"])
        self._closed: list[str] = []  # folders whose conftest is broken
        self._importing: list[str] = []
        self._relative: dict[Path, str] = {}
        self._retry = False
        self.listed: set[str] | None = None  # the ids that the project's own command runs, if it is not pytest

    def relative(self, path: Path) -> str:
        if path not in self._relative:
            self._relative[path] = os.path.relpath(path, self._stage)
        return self._relative[path]

    def id_of(self, item: pytest.Item) -> str:
        """Relative to the repo, wherever pytest's rootdir is."""
        _, separator, name = item.nodeid.partition("::")
        return self.relative(item.path) + separator + name

    def choose(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """The items that were asked for, in the order asked, less those that are done."""
        asked = {test: rank for rank, test in reversed(list(enumerate(self._request["tests"] or ["."])))}
        ranked: list[tuple[int, pytest.Item]] = []
        found: set[str] = set()
        for item in items:
            matches = [name for name in enclosing(self.id_of(item)) if name in asked]
            if (matches or not self._request["tests"]) and not self._is_closed(item.path) and not self._is_twin(item):
                found.update(matches)
                ranked.append((min((asked[name] for name in matches), default=0), item))
        chosen = shuffled([item for _, item in sorted(ranked, key=lambda pair: pair[0])], self._request["order_seed"])
        if sample := self._request["sample"]:
            chosen = sampled(chosen, {self._stage / path for path in sample["near"]})
        if framework := frameworks.in_use():
            chosen.sort(key=framework.runs_last)
            base_class = framework.base_class(under_pytest=self.listed is None)
            self._channel.send("framework", framework=framework.NAME, base_class=base_class)
        ids = [self.id_of(item) for item in chosen]
        unlisted = [] if self.listed is None else [test for test in ids if test not in self.listed]
        self._channel.send("collected", ids=ids, found=sorted(found), unlisted=unlisted)
        done = set(self._request["done"])
        return [item for item in chosen if self.id_of(item) not in done]

    def _is_twin(self, item: pytest.Item) -> bool:
        """Whether pytest has collected a test that the project's own command runs too."""
        return self.id_of(item) in (self.listed or ()) and not hasattr(item, "sibling")

    def fail(self, path: str, error: BaseException, text: str = "") -> None:
        warning = self._foreign_warning(error)
        tolerated = self._request["tolerate"]
        if warning and warning not in tolerated and len(tolerated) < MOST_TOLERATED:
            self._retry = True
            self._channel.send("tolerate", message=warning)
        text = text or without_our_frames(error)
        self._channel.send("broken", path=path, failure=describe(error, text))

    def pytest_addoption(self, pluginmanager: Any) -> None:
        load = pluginmanager._importconftest
        stand_ins: dict[str, ModuleType] = {}

        def load_or_report(conftest: Path, *args: Any, **kwargs: Any) -> ModuleType:
            path = self.relative(conftest)
            if pluginmanager.get_plugin(str(conftest)):
                return load(conftest, *args, **kwargs)
            if path not in stand_ins and path not in self._request["avoid"]:
                try:
                    with self.import_of(path):
                        return load(conftest, *args, **kwargs)
                except BaseException as error:
                    if not only_skips(error):
                        self.fail(path, _unwrapped(error))
            if path not in stand_ins:
                stand_ins[path] = ModuleType("conftest")
                stand_ins[path].__file__ = str(conftest)
                self._closed.append(f"{conftest.parent}/")
            return stand_ins[path]

        pluginmanager._importconftest = load_or_report

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_skip_closed(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        path, sample = self.relative(collector.path), self._request["sample"]
        unsampled = sample and sample["files"] and path not in sample["files"] and not path.endswith("__init__.py")
        avoided = unsampled or self._is_closed(collector.path) or path in self._request["avoid"]
        if avoided and isinstance(collector, pytest.File):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        path = self.relative(collector.path)
        if isinstance(collector, pytest.File):
            with self.import_of(path):
                outcome = yield
        else:
            outcome = yield
        getattr(collector, "_notfound", []).clear()  # or a path without tests would abort the session
        report = outcome.get_result()
        caught = getattr(getattr(report, "call", None), "excinfo", None)
        if report.failed:
            self.fail(path, _unwrapped(caught.value) if caught else RuntimeError(report.longrepr), report.longreprtext)

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        return is_bare(collection_path, config) or None

    def pytest_collection_finish(self) -> None:
        if self._retry:
            self._channel.leave()

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.fail(".", excinfo.value)

    @contextmanager
    def import_of(self, path: str) -> Generator[None, None, None]:
        self._importing.append(path)
        self._announce()
        try:
            yield
        finally:
            self._importing.pop()
            self._announce()

    def _announce(self) -> None:
        self._channel.send("importing", path=self._importing[-1] if self._importing else None)
        if self._importing:
            self._watchdog.watch(max(self._request["test_seconds"], _LEAST_SECONDS), self._stop)
        else:
            self._watchdog.rest()

    def _stop(self, reason: str, frame: FrameType | None) -> None:
        self._channel.send("stopped", failure={"kind": "timeout", "message": reason, "frames": stack(frame)})
        self._channel.leave()

    def _is_closed(self, path: Path) -> bool:
        return str(path).startswith(tuple(self._closed))

    def _foreign_warning(self, error: BaseException) -> str:
        """How a warning that became an error begins, unless the repo's own code gave it."""
        if not isinstance(error, Warning):
            return ""
        for frame, line in list(traceback.walk_tb(error.__traceback__))[-1:]:
            name = frame.f_code.co_filename
            if name.startswith(f"{self._stage}/") and re.search(r"warn\w*\(|raise ", linecache.getline(name, line)):
                return ""
        return re.split(r"[:\n]", str(error))[0][:60].strip()


def _unwrapped(error: BaseException) -> BaseException:
    wrapper = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    return (error.__cause__ or error.__context__ or error) if wrapper else error


def enclosing(test: str) -> list[str]:
    """The id, and every function, class, file and folder that holds it."""
    path, separator, name = test.partition("::")
    plain = name.partition("[")[0].split("::") if separator else []
    folders = path.split("/")
    return [
        *(test, "."),
        *("::".join([path, *plain[: count + 1]]) for count in range(len(plain))),
        *("/".join(folders[: count + 1]) for count in range(len(folders))),
    ]
