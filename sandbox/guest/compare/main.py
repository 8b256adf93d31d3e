"""Collects the suite once. Then, in forks, it records the calls of some functions, varies them, or breaks them."""

from __future__ import annotations

import asyncio
import importlib
import inspect
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import pytest

from ..forks import DeadlinePassed, Parent, all_messages, now
from ..mutation.suite import Run, Suite
from . import files, hooks, sequences, state
from .clock import clock
from .databases import databases
from .effects import effects
from .handlers import Breaker, Recorder, Varier
from .made_up import Leftovers, made_up
from .request import HOOKS, MADE_UP, Break, Comparing, Seed
from .search import Search
from .seeds import choose

_SURVEY_SHARE = 0.5  # of the time
_SEED_SECONDS = 0.4
_MOST_OFFERS = 40  # tests whose leftovers are looked at


class Comparer:
    def __init__(self, run: Run, request: Comparing, suite: Suite) -> None:
        self._run = run
        self._request = request
        self._suite = suite
        self._after_the_test: Any = None
        self._called: set[str] = set()
        self._offers = 0

    def work(self) -> None:
        request = self._request
        self._suite.report()
        for item in list(self._suite.items.values())[:1]:
            item.config.pluginmanager.register(self)
        for module in [*request["imports"], *(subject["module"] for subject in request["subjects"].values())]:
            with suppress(BaseException):
                importlib.import_module(module)
        self._run.answer.add(kind="test", test="", status="passed", marks=sorted(hooks.marks))
        tests = self._suite.tests if request["survey"] is None else request["survey"]
        self._survey([test for test in tests if test in self._suite.items])
        seeds = request["seeds"]
        if seeds is None:
            seeds = choose(request, self._run.answer.read_new())
        self._vary([seed for seed in seeds if not seed["test"] or seed["test"] in self._suite.items])
        for asked in request["breaks"]:
            all_messages(partial(self._break, asked), self._run.deadline, self._run.memory_mb)
        self._run.answer.add(kind="end")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Any:
        fixtures: dict[str, Any] = getattr(item, "funcargs", None) or {}
        files.use_folder(fixtures.get("tmp_path"))
        yield
        if self._after_the_test:
            self._after_the_test({**hooks.arguments, **fixtures})

    def _survey(self, tests: list[str]) -> None:
        found: list[dict[str, Any]] = []

        def note_call(key: str, number: int, outcome: dict[str, Any]) -> None:
            self._called.add(key)
            found.append({"kind": "call", "function": key, "number": number, "recorded": True, **outcome})

        def note_offers(named: dict[str, Any]) -> None:
            found.extend(self._offers_of(named))

        def observe() -> Any:
            clock.begin_process()
            _begin_test()
            hooks.handler = recorder = Recorder(self._request, note_call)
            if self._request["seeds"] is None:
                self._after_the_test = note_offers

            def take(test: str) -> list[int]:
                for message in found:
                    seed = Seed(test=test, function=message.pop("function"), number=message.pop("number"))
                    self._run.answer.add(seed=seed, changes=[], **message)
                found.clear()
                marks = sorted(hooks.marks)
                recorder.begin_test()
                _begin_test()
                return marks

            return take

        def note_test(result: dict[str, Any]) -> None:
            self._run.answer.add(
                kind="test", test=result["test"], status=result["status"], marks=result.get("seen", [])
            )

        deadline = self._run.deadline
        self._run.deadline = now() + (deadline - now()) * _SURVEY_SHARE
        with suppress(DeadlinePassed):
            self._suite.run_in_order(tests, observe, note_test)
        self._run.deadline = deadline

    def _offers_of(self, named: dict[str, Any]) -> list[dict[str, Any]]:
        """How well this test's leftovers would serve each function that no test has called so far."""
        subjects = self._request["subjects"]
        waiting = [key for key in subjects.keys() - self._called if subjects[key]["may_make_up"]]
        if not waiting or not named or self._offers >= _MOST_OFFERS * (1 + 4 * bool(hooks.arguments)):
            return []
        self._offers += 1
        leftovers = Leftovers(named)
        offers: list[dict[str, Any]] = []
        for key in sorted(waiting):
            with suppress(Exception):
                call, borrowed = made_up(subjects[key], hooks.functions[key], leftovers)
                if borrowed:
                    size = len(state.State(call.arguments).parts) + len(databases.parts())
                    offers.append({"kind": "offer", "function": key, "number": MADE_UP, "worth": [borrowed, size]})
        return offers

    def _vary(self, seeds: list[Seed]) -> None:
        reached: dict[str, set[int]] = {}
        for count, seed in enumerate(seeds):
            if now() > self._run.deadline:
                return
            if seed["test"]:
                self._set_up_wider_fixtures(self._suite.items[seed["test"]])
            share = (self._run.deadline - now()) / (len(seeds) - count) / 2
            search = Search(self._run, self._request, seed, reached.setdefault(seed["function"], set()))
            search.run(partial(self._reach, seed), now() + min(share, _SEED_SECONDS))
        if any(seed["test"] for seed in seeds):
            self._suite.tear_down()

    def _set_up_wider_fixtures(self, item: Any) -> None:
        """Once, and not in each fork: a test database can take many seconds."""
        with suppress(BaseException):
            item.session._setupstate.teardown_exact(item)
        _begin_test()
        item.config.option.setuponly = True
        with suppress(BaseException):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        item.config.option.setuponly = False

    def _reach(self, seed: Seed, parent: Parent) -> None:
        clock.begin_process()
        _begin_test()
        hooks.handler = varier = Varier(self._request, seed, parent)

        def make_up(named: dict[str, Any]) -> None:
            function = hooks.functions[seed["function"]]
            call, _ = made_up(self._request["subjects"][seed["function"]], function, Leftovers(named))
            if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
                asyncio.run(varier.serve(call))
            else:
                hooks.finished(varier.serve(call))

        with suppress(BaseException):
            if not seed["test"]:
                make_up({})
            else:
                if seed["number"] == MADE_UP:
                    self._after_the_test = make_up
                item: Any = self._suite.items[seed["test"]]
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        parent.exit_if_copy()
        parent.send("ended")

    def _break(self, asked: Break, parent: Parent) -> None:
        hooks.handler = breaker = Breaker(self._request, asked)
        tests = [test for test in asked["tests"] if test in self._suite.items]
        seconds = self._request["test_seconds"]
        failed = ""
        for test, run in zip(tests, self._suite.each(tests, parent)):
            parent.limit(cpu=seconds, asleep=seconds)
            if run() == "failed" and breaker.was_called:
                failed = test
                break
        self._run.answer.add(kind="break", function=asked["function"], called=breaker.was_called, failed=failed)


def _begin_test() -> None:
    clock.begin_test()
    databases.forget_files()
    hooks.observation = None
    hooks.marks.clear()
    hooks.arguments.clear()
    sequences.forget()


def main(request: Comparing) -> None:
    run = Run(request)

    def collect(folder: Any) -> None:
        sys.modules[HOOKS] = hooks
        state.set_stage(request["stage"])
        clock.install(request["clock"])
        databases.install()
        effects.install(has_servers=request["shares_data"])
        run.collect(folder, lambda suite: Comparer(run, request, suite).work())

    with suppress(DeadlinePassed):
        run.collect_in_fork(collect)
