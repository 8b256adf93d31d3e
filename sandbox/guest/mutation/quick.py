"""Runs a test without pytest's reports and hooks around it, which cost several times as much as a small test."""

from __future__ import annotations

import os
import sys
import threading
import warnings
from contextlib import ExitStack
from functools import partial
from typing import Any

import pytest
from _pytest.logging import catching_logs
from _pytest.warnings import catch_warnings_for_item  # pyright: ignore[reportUnknownVariableType]

_PHASES = ("protocol", "setup", "call", "teardown", "makereport", "logreport", "logstart", "logfinish")
_HOOKS = (
    *(f"pytest_runtest_{phase}" for phase in _PHASES),
    "pytest_exception_interact",
    "pytest_warning_recorded",
    "pytest_assertion_pass",
    "pytest_assertrepr_compare",
)
# What pytest's own hooks act on.
_MARKS = {"skip", "skipif", "xfail", "filterwarnings"}
_CAPTURING = ("caplog", "capsys", "capsysbinary", "capfd", "capfdbinary", "capteesys")
_FIXTURES = {"request", "tmp_path", "subtests", *_CAPTURING}


class QuickRuns:
    def __init__(self, config: Any, ours: object) -> None:
        """`ours` is the one plugin besides pytest's own that may listen to tests."""
        self._capture = config.pluginmanager.get_plugin("capturemanager")
        self._logging = config.pluginmanager.get_plugin("logging-plugin")
        self._possible = _only_pytest_listens(config, ours)
        self._filters: list[Any] | None = None
        if config.pluginmanager.has_plugin("warnings"):
            with catch_warnings_for_item(config=config, ihook=config.hook, when="runtest", item=None):
                self._filters = list(warnings.filters)
        self._allowed: dict[pytest.Item, bool] = {}

    def allows(self, item: Any) -> bool:
        if item not in self._allowed:
            plain = self._possible and type(item).__module__ in ("_pytest.python", "_pytest.unittest")
            self._allowed[item] = plain and not _has_marks(item) and not _needs_hooks(item)
        return self._allowed[item]

    def run(self, item: Any, following: pytest.Item | None) -> str:
        """Whatever pytest might not call a pass is "failed" here, unless it is a skip."""
        errors: list[BaseException] = []
        with ExitStack() as stack:
            self._surround(stack, errors)
            os.environ["PYTEST_CURRENT_TEST"] = f"{item.nodeid} (call)".replace("\0", "(null)")
            if not item._request:  # it has run before
                item._initrequest()
            state = item.session._setupstate
            try:
                state.setup(item)
                item.runtest()
            except BaseException as error:
                errors.append(error)
            try:
                state.teardown_exact(following)
            except BaseException as error:
                errors.append(error)
            by_unittest: list[Any] = item.__dict__.pop("_excinfo", None) or []
            errors += [caught.value for caught in by_unittest]
            item._request = False
            item.funcargs = None
        skip_test = getattr(sys.modules.get("unittest"), "SkipTest", pytest.skip.Exception)
        if not all(isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception, skip_test)) for error in errors):
            return "failed"
        return "skipped" if errors else "passed"

    def _surround(self, stack: ExitStack, errors: list[BaseException]) -> None:
        """With those of pytest's surroundings that can change how a test ends."""
        if self._capture:
            self._capture.resume_global_capture()
        if self._logging:
            self._logging.report_handler.reset()
            stack.enter_context(catching_logs(self._logging.report_handler, level=self._logging.log_level))
        if self._filters is not None:
            stack.enter_context(warnings.catch_warnings(record=True))
            filters: Any = warnings.filters
            filters[:] = self._filters
        for owner, name, category in _STRAY_ERRORS:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, partial(_warn, category, errors))


# pytest turns these into warnings, which the repo's filters may turn into failures.
_STRAY_ERRORS = (
    (sys, "unraisablehook", pytest.PytestUnraisableExceptionWarning),
    (threading, "excepthook", pytest.PytestUnhandledThreadExceptionWarning),
)


def _warn(category: type[Warning], errors: list[BaseException], _: object) -> None:
    try:
        warnings.warn(category("Exception ignored"), stacklevel=1)
    except Warning as error:
        errors.append(error)


def _only_pytest_listens(config: Any, ours: object) -> bool:
    for name in _HOOKS:
        for listener in getattr(config.hook, name).get_hookimpls():
            if listener.plugin is not ours and not listener.function.__module__.startswith("_pytest."):
                return False
    return True


def _has_marks(item: Any) -> bool:
    return any(mark.name in _MARKS for mark in item.iter_markers())


def _needs_hooks(item: Any) -> bool:
    """With `request`, the repo's code can add a mark or ask for any fixture."""
    wanted = set(item._fixtureinfo.argnames)
    for definitions in item._fixtureinfo.name2fixturedefs.values():
        for definition in definitions:
            if not getattr(definition.func, "__module__", "").startswith("_pytest."):
                wanted.update(definition.argnames)
    wanted.update(name for name in item.fixturenames if name != "request")
    return not _FIXTURES.isdisjoint(wanted)
