"""The suite of the project's own command, as pytest items that run just as unittest runs them."""

from __future__ import annotations

import sys
import traceback
import unittest
from pathlib import Path
from types import FrameType
from typing import Any, Callable, Generator

import pytest

from .. import frameworks
from ..location import PACKAGE
from .canary import make_node
from .discovery import Found
from .failures import OUTSIDE_BODY


class OwnSuite:
    """A plugin that adds the tests to whatever pytest collects itself."""

    def __init__(self, tests: list[Found]) -> None:
        self._tests = tests

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        outcome = yield
        if isinstance(collector, pytest.Session):
            outcome.get_result().result[:0] = self._items(collector)

    def _items(self, session: pytest.Session) -> list[CaseItem]:
        # unittest sets up the module of each test's class, which need not be the file where it was found.
        files: dict[tuple[Path, str], CaseFile] = {}
        classes: dict[tuple[Path, type], CaseClass] = {}
        items: list[CaseItem] = []
        for file, names, case in self._tests:
            kind = case.__class__
            place = file, kind.__module__
            if place not in files:
                files[place] = make_node(CaseFile, session, path=file, module=sys.modules.get(kind.__module__))
            has_class = len(names) > 1
            if has_class and (file, kind) not in classes:
                classes[file, kind] = make_node(CaseClass, files[place], name=names[0], case_class=kind)
            parent = classes.get((file, kind), files[place])
            items.append(make_node(CaseItem, parent, name=names[-1], case=case))
        return items


class CaseFile(pytest.File):
    def __init__(self, *, module: object, **fields: Any) -> None:
        super().__init__(**fields)  # pyright: ignore[reportUnknownMemberType]
        self.module = module

    def collect(self) -> list[pytest.Item]:
        return []

    def setup(self) -> None:
        self.addfinalizer(unittest.case.doModuleCleanups)
        getattr(self.module, "setUpModule", _nothing)()
        self.addfinalizer(getattr(self.module, "tearDownModule", _nothing))


class CaseClass(pytest.Collector):
    def __init__(self, *, case_class: Any, **fields: Any) -> None:
        super().__init__(**fields)  # pyright: ignore[reportUnknownMemberType]
        self.cls = case_class

    def collect(self) -> list[pytest.Item]:
        return []

    def setup(self) -> None:
        if getattr(self.cls, "__unittest_skip__", False):
            return
        self.addfinalizer(self._clean_up)
        try:
            self.cls.setUpClass()
        except unittest.SkipTest as skip:
            pytest.skip(str(skip))
        self.addfinalizer(self.cls.tearDownClass)

    def _clean_up(self) -> None:
        self.cls.doClassCleanups()
        for _, error, _ in self.cls.tearDown_exceptions:
            raise error


class CaseItem(pytest.Item):
    def __init__(self, *, case: unittest.TestCase, **fields: Any) -> None:
        super().__init__(**fields)  # pyright: ignore[reportUnknownMemberType]
        self.case = case
        self.cls = type(case)
        self.originalname = case._testMethodName

    def runtest(self) -> None:
        result = _Result(self.case)
        self.case(result)
        result.raise_outcome()

    def repr_failure(self, excinfo: Any, style: object = None) -> str:
        error = excinfo.value
        if isinstance(error, pytest.fail.Exception):
            return str(error)
        report = traceback.TracebackException.from_exception(error)
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        report.stack[:] = [entry for entry, frame in zip(report.stack, frames) if not _is_runner_frame(frame)]
        return "".join(report.format())

    def sibling(self, name: str, body: Callable[..., object]) -> CaseItem:
        """Another test in this file, of the plainest class that runs as this test's does."""
        framework = frameworks.in_use()
        base: type = unittest.TestCase
        if framework:
            base = framework.plain_class(self.cls) or base
        class_name = self.cls.__name__ + name.title()
        planted: Any = type(class_name, (base,), {name: body, "__module__": self.cls.__module__})
        parent = make_node(CaseClass, self.getparent(CaseFile), name=class_name, case_class=planted)
        return make_node(CaseItem, parent, name=name, case=planted(name))


class _Result(unittest.TestResult):
    """Keeps exceptions whole, where unittest's own keeps their text."""

    def __init__(self, case: unittest.TestCase) -> None:
        super().__init__()
        self._case = case
        self._running = False
        self._raised: list[BaseException] = []
        self._outcome: Callable[[], object] = lambda: pytest.skip("The test reported nothing.")

    def raise_outcome(self) -> None:
        if self._raised:
            raise self._raised[0]
        self._outcome()

    def startTest(self, test: unittest.TestCase) -> None:
        self._running = True

    def stopTest(self, test: unittest.TestCase) -> None:
        self._running = False

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        if not self._running:  # a framework's own set-up and tear-down surround unittest's
            vars(err[1])[OUTSIDE_BODY] = True
        self._raised.append(err[1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self.addError(test, err)
        else:
            self.addSuccess(test)

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._outcome = _nothing

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        if test is self._case:  # and not one of its subtests
            self._outcome = lambda: pytest.skip(str(reason))

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._outcome = pytest.xfail

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._outcome = lambda: pytest.fail("Unexpected success")


def _is_runner_frame(frame: FrameType) -> bool:
    if "__unittest" in frame.f_globals:
        return True
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(("_pytest", "pluggy", PACKAGE))


def _nothing() -> None:
    pass
