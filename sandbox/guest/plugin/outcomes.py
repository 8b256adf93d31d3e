"""Watches one test at a time: what pytest reports, and beneath every hook, what was really raised."""

from __future__ import annotations

from typing import Any, Generator

import pytest

from ..checks.watcher import Watcher
from ..probes.recorder import Recorder
from .failures import Comparisons, describe, only_skips, outside_body, shorten
from .tracer import Tracer

_BEST_FIRST = ("passed", "xpassed", "skipped", "xfailed", "error", "failed")


class Outcomes:
    """Registered after every conftest, so that its `trylast` wrappers are the innermost."""

    def __init__(self, comparisons: Comparisons, tracer: Tracer | Recorder | Watcher | None) -> None:
        self._comparisons = comparisons
        self._tracer = tracer
        self.reset()

    def reset(self) -> None:
        self.reported: dict[str, str] = {}  # by phase
        self._raised: dict[str, BaseException] = {}
        self._texts: dict[str, str] = {}
        self.answers: list[str] = []  # that the app under test gave, as its fixture reports them
        self._comparisons.forget()

    def raised(self, phase: str, error: BaseException) -> None:
        if not only_skips(error):
            self._raised.setdefault(phase, error)

    def result(self) -> dict[str, Any] | None:
        """None when pytest said nothing of the test's body."""
        statuses = {phase: self._status(phase) for phase in ("setup", "call", "teardown")}
        phase = max(statuses, key=lambda phase: _BEST_FIRST.index(statuses[phase]))
        status = statuses[phase]
        if status == "passed" and "call" not in self.reported:
            return None
        if status not in ("failed", "error"):
            return {"status": status}
        error = self._raised.get(phase)
        text = self._texts.get(phase, "")
        if error is None:
            failure = {"kind": "exception", "message": shorten(text), "text": shorten(text)}
        else:
            failure = describe(error, text, self._comparisons.cause_of(error))
        return {"status": status, "failure": failure}

    def _status(self, phase: str) -> str:
        status = self.reported.get(phase, "passed")
        error = self._raised.get(phase)
        if error is not None:  # what was raised overrules a report of success
            if status == "passed":
                status = "failed"
            elif status == "xpassed":
                status = "xfailed"
        if status != "failed":
            return status
        if phase != "call" or (error is not None and outside_body(error)):
            return "error"
        return status

    def _observe(self, phase: str) -> Generator[None, Any, None]:
        if self._tracer:
            self._tracer.start()
        outcome = yield
        if self._tracer:
            self._tracer.stop()
        if outcome.excinfo:
            self.raised(phase, outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Any:
        yield from self._observe("setup")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        yield from self._observe("call")
        kept: Any = getattr(item, "_excinfo", None) or ()  # unittest's errors are stored, not raised
        for caught in kept:
            self.raised("call", caught.value)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Any:
        yield from self._observe("teardown")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            self.raised("call", outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        if call.excinfo:
            self.raised(call.when, call.excinfo.value)
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        phase = str(report.when)
        status = str(report.outcome)
        for name, value in getattr(report, "user_properties", ()):
            if name == "app_answers":
                self.answers = str(value).splitlines()
        if status not in _BEST_FIRST or (hasattr(report, "context") and not report.failed):
            return  # a rerun, or a subtest that says nothing of the whole
        if hasattr(report, "wasxfail") and not report.failed:
            status = "xpassed" if report.passed else "xfailed"
        elif report.failed:
            text = report.longreprtext
            if text.startswith(("[XPASS(strict)]", "Unexpected success", "Failed: Unexpected success")):
                status = "xpassed"
                self._raised.pop(phase, None)
            printed = (report.capstdout + report.capstderr)[-1000:]
            if printed:
                text = f"{text}\nOutput:\n{printed}"
            self._texts.setdefault(phase, text)
        earlier = self.reported.get(phase, "passed")
        self.reported[phase] = max(earlier, status, key=_BEST_FIRST.index)
