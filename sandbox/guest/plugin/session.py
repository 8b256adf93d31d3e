"""Runs pytest once: each test under the watchdog, and a canary after the last test of each kind in each file."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

from .. import frameworks
from ..channel import Channel
from ..checks.watcher import Watcher
from ..files import Files
from ..probes.recorder import Recorder
from ..request import Request
from . import canary, conditions
from .collect import run_pytest
from .collection import Collection
from .failures import Comparisons, stack
from .hashing import Hashing
from .outcomes import Outcomes
from .tracer import Tracer
from .watchdog import Watchdog

_WITH_AN_APP = 6  # times the limit, for a test that must first start the app, and perhaps a browser
_SAMPLE_SECONDS = 4  # after the first test, which may pay for the set-up of all
_LEAST_SAMPLED = 10


class Loop:
    def __init__(self, request: Request, channel: Channel, watchdog: Watchdog, collection: Collection) -> None:
        self._request = request
        self._channel = channel
        self._watchdog = watchdog
        self._collection = collection
        self._deadline = watchdog.clock() + request["seconds"]
        self._again = set(request["again"])
        self._tracer = _observer(request)
        self.comparisons = Comparisons()
        self._outcomes = Outcomes(self.comparisons, self._tracer)
        self._canaries: dict[object, pytest.Item] = {}
        self._waiting: dict[object, list[str]] = {}  # ids that have run, by the canary that is to follow them

    def _group(self, item: pytest.Item) -> object:
        return canary.kind_of(item), self._collection.id_of(item) in self._again

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Any:
        """Whatever a conftest does to every item, it does to the canaries."""
        neighbours = {self._group(item): item for item in items}
        self._canaries = {group: canary.make_beside(item) for group, item in neighbours.items()}
        self._channel.send("planted", names=[item.name for item in self._canaries.values()])
        items.extend(self._canaries.values())
        yield
        planted = set(map(id, self._canaries.values()))
        items[:] = [item for item in items if id(item) not in planted]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        items = self._collection.choose(session.items)
        session.items = items
        session.config.pluginmanager.register(self._outcomes)
        last = {self._group(item): item for item in items}
        sample_deadline = float("inf")
        for count, (item, following) in enumerate(zip(items, [*items[1:], None])):
            now = self._watchdog.clock()
            if count == 1 and self._request["sample"]:
                sample_deadline = now + _SAMPLE_SECONDS
            sample_is_done = now > sample_deadline and count >= _LEAST_SAMPLED
            if now > self._deadline or sample_is_done:
                self._finish(session, "late")
            group = self._group(item)
            if group not in self._canaries:  # a hook added the item
                self._canaries[group] = canary.make_beside(item)
            self._waiting.setdefault(group, []).append(self._collection.id_of(item))
            if item is last[group]:
                self._run_test(item, self._canaries[group])
                self._run_canary(group, item)
                self._tear_down(item, following)
            else:
                self._run_test(item, following)
        self._finish(session, "end")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Any:
        """Migrating a large database takes longer than any test should. Only the run's own limit applies to it."""
        for_all = any(fixturedef.argname in framework.SETUP_FIXTURES for framework in frameworks.ALL)
        if for_all:
            self._watchdog.pause()
        yield
        if for_all:
            self._watchdog.watch(self._request["test_seconds"], self._stop)

    def _finish(self, session: Any, event: str) -> None:
        self._channel.send(event)
        for group in list(self._waiting):
            with suppress(Exception):
                session._setupstate.teardown_exact(self._canaries[group])
            self._run_canary(group, self._canaries[group])
        self._channel.leave()

    def _run_test(self, item: pytest.Item, following: pytest.Item | None) -> None:
        test = self._collection.id_of(item)
        self._channel.send("running", id=test)
        if isinstance(self._tracer, (Recorder, Watcher)):
            self._tracer.test = test
        seconds = self._request["test_seconds"]
        if "app_process" in getattr(item, "fixturenames", ()):
            seconds *= _WITH_AN_APP
        self._watchdog.watch(seconds, self._stop)
        conditions.seed(self._request["random_seed"])
        completed = self._run(item, following)
        result = self._outcomes.result()
        self._watchdog.pause()
        if result:
            self._channel.send("result", id=test, answers=self._outcomes.answers, **result, **self._take_trace())
        self._channel.send("running", id=None)
        if not completed:
            self._channel.leave()

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> bool:
        """False when the test broke out of pytest, as `pytest.exit` and KeyboardInterrupt do."""
        self._outcomes.reset()
        self._take_trace()  # what ran before the test is not its doing
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException as error:
            self._outcomes.raised("call", error)
            return False
        return True

    def _run_canary(self, group: object, neighbour: pytest.Item) -> None:
        planted = self._canaries[group]
        options = neighbour.config.option
        self._watchdog.watch(max(self._request["test_seconds"], 10), self._stop)
        style = options.tbstyle
        options.tbstyle = "native"  # the other styles parse the whole file
        self._run(planted, neighbour)
        if "call" not in self._outcomes.reported:
            canary.strip_fixtures(planted)
            self._run(planted, neighbour)
        options.tbstyle = style
        self._watchdog.pause()
        self._channel.send("canary", status=self._outcomes.reported.get("call"), ids=self._waiting.pop(group))

    def _tear_down(self, item: Any, following: pytest.Item | None) -> None:
        """Wider fixtures were kept up for the canary. What their tear-down does belongs to the real test."""
        test = self._collection.id_of(item)
        self._outcomes.reset()
        self._channel.send("running", id=test)
        self._watchdog.watch(self._request["test_seconds"], self._stop)
        try:
            item.session._setupstate.teardown_exact(following)
        except BaseException as error:
            self._outcomes.raised("teardown", error)
        self._watchdog.pause()
        result = self._outcomes.result()
        if result:
            self._channel.send("result", id=test, **result)
        self._channel.send("running", id=None)

    def _take_trace(self) -> dict[str, Any]:
        return self._tracer.take() if self._tracer else {}

    def _stop(self, reason: str, frame: FrameType | None) -> None:
        failure = {"kind": "timeout", "message": reason, "frames": stack(frame)}
        self._channel.send("stopped", failure=failure, **self._take_trace())
        self._channel.leave()

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # pytest's own account would show the canaries. The host writes one from the events.
        reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            reporter._tw._file = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115


def _observer(request: Request) -> Tracer | Recorder | Watcher | None:
    if request["traced"] is None:
        return None
    files = Files(Path(request["stage"]), request["traced"], request["test_side"])
    if request["recording"] and "checks" in request["recording"]:
        return Watcher(files, Path(request["folder"]))
    if request["recording"]:
        return Recorder(files, request["recording"], Path(request["folder"]))
    return Tracer(files)


def main(request: Request) -> None:
    folder = Path(request["folder"])
    channel = Channel(folder)
    watchdog = Watchdog(folder, request["memory_mb"])
    collection = Collection(request, channel, watchdog)
    conditions.seed(request["random_seed"])
    if request["clock_offset"]:
        conditions.shift_clock(request["clock_offset"])
    if request["cheap_hashing"]:
        Hashing()
    loop = Loop(request, channel, watchdog, collection)
    run_pytest(request, collection, [loop, loop.comparisons])
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    channel.leave()
