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
from .conditions import shuffle
from .failures import describe, only_skips, stack
from .sample import pick_sample
from .watchdog import Watchdog

_LEAST_SECONDS = 60  # importing a large dependency can take far longer than any test


class Collection:
    def __init__(self, request: Request, channel: Channel, watchdog: Watchdog) -> None:
        self._request = request
        self._channel = channel
        self._watchdog = watchdog
        self._stage = Path(request["stage"])
        self._broken_folders: list[str] = []  # their conftest cannot be imported
        self._importing: list[str] = []
        self._relative: dict[Path, str] = {}
        self._retry = False
        self.own_command_ids: set[str] | None = None  # None if the project runs its tests with pytest

    def relative(self, path: Path) -> str:
        if path not in self._relative:
            self._relative[path] = os.path.relpath(path, self._stage)
        return self._relative[path]

    def id_of(self, item: pytest.Item) -> str:
        """Relative to the repo, wherever pytest's rootdir is."""
        _, separator, name = item.nodeid.partition("::")
        return self.relative(item.path) + separator + name

    def choose(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """The items that were asked for, in the order asked, without those that are done."""
        chosen, found = self._match(items)
        chosen = shuffle(chosen, self._request["order_seed"])
        sample = self._request["sample"]
        if sample:
            near = {self._stage / path for path in sample["near"]}
            chosen = pick_sample(chosen, near)
        framework = frameworks.in_use()
        if framework:
            chosen.sort(key=framework.runs_last)
            base_class = framework.base_class(under_pytest=self.own_command_ids is None)
            self._channel.send("framework", framework=framework.NAME, base_class=base_class)
        ids = [self.id_of(item) for item in chosen]
        unlisted: list[str] = []
        if self.own_command_ids is not None:
            unlisted = [test for test in ids if test not in self.own_command_ids]
        self._channel.send("collected", ids=ids, found=sorted(found), unlisted=unlisted)
        done = set(self._request["done"])
        return [item for item in chosen if self.id_of(item) not in done]

    def _match(self, items: list[pytest.Item]) -> tuple[list[pytest.Item], set[str]]:
        """The items that were asked for, in the order asked, and the requested names that matched one."""
        ranks: dict[str, int] = {}
        for rank, test in enumerate(self._request["tests"] or ["."]):
            ranks.setdefault(test, rank)
        ranked: list[tuple[int, pytest.Item]] = []
        found: set[str] = set()
        for item in items:
            matches = [name for name in enclosing(self.id_of(item)) if name in ranks]
            if not matches or self._in_broken_folder(item.path) or self._is_duplicate(item):
                continue
            found.update(matches)
            rank = min(ranks[name] for name in matches)
            ranked.append((rank, item))
        ranked.sort(key=lambda pair: pair[0])
        return [item for _, item in ranked], found

    def _is_duplicate(self, item: pytest.Item) -> bool:
        """Whether pytest has collected a test that the project's own command runs too."""
        return self.id_of(item) in (self.own_command_ids or ()) and not hasattr(item, "sibling")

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
                        self.fail(path, _unwrap(error))
            if path not in stand_ins:
                stand_ins[path] = ModuleType("conftest")
                stand_ins[path].__file__ = str(conftest)
                self._broken_folders.append(f"{conftest.parent}/")
            return stand_ins[path]

        pluginmanager._importconftest = load_or_report

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_skip_unwanted_file(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.File):
            return None
        path = self.relative(collector.path)
        if self._is_outside_sample(path) or self._in_broken_folder(collector.path) or path in self._request["avoid"]:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    def _is_outside_sample(self, path: str) -> bool:
        sample = self._request["sample"]
        if not sample or not sample["files"]:
            return False
        return path not in sample["files"] and not path.endswith("__init__.py")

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
        if not report.failed:
            return
        call = getattr(report, "call", None)
        caught = getattr(call, "excinfo", None)
        if caught:
            self.fail(path, _unwrap(caught.value), report.longreprtext)
        else:
            self.fail(path, RuntimeError(report.longrepr), report.longreprtext)

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        if is_bare(collection_path, config):
            return True
        return None  # False would overrule the other plugins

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
        if self._importing:
            self._channel.send("importing", path=self._importing[-1])
            self._watchdog.watch(max(self._request["test_seconds"], _LEAST_SECONDS), self._stop)
        else:
            self._channel.send("importing", path=None)
            self._watchdog.pause()

    def _stop(self, reason: str, frame: FrameType | None) -> None:
        self._channel.send("stopped", failure={"kind": "timeout", "message": reason, "frames": stack(frame)})
        self._channel.leave()

    def _in_broken_folder(self, path: Path) -> bool:
        return str(path).startswith(tuple(self._broken_folders))

    def _foreign_warning(self, error: BaseException) -> str:
        """How a warning that became an error begins, unless the repo's own code gave it."""
        if not isinstance(error, Warning):
            return ""
        frames = list(traceback.walk_tb(error.__traceback__))
        if frames:
            frame, line = frames[-1]
            name = frame.f_code.co_filename
            if name.startswith(f"{self._stage}/") and re.search(r"warn\w*\(|raise ", linecache.getline(name, line)):
                return ""
        first_clause = re.split(r"[:\n]", str(error))[0]
        return first_clause[:60].strip()


def _unwrap(error: BaseException) -> BaseException:
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        return error.__cause__ or error.__context__ or error
    return error


def enclosing(test: str) -> list[str]:
    """The id, and every function, class, file and folder that holds it."""
    found = [test, "."]
    path, separator, name = test.partition("::")
    if separator:
        without_parameters = name.partition("[")[0]
        prefix = path
        for part in without_parameters.split("::"):
            prefix += f"::{part}"
            found.append(prefix)
    folders = path.split("/")
    for count in range(1, len(folders) + 1):
        found.append("/".join(folders[:count]))
    return found
