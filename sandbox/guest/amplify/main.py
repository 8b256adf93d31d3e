"""Collects the hosts, and searches in a fork. If a program ends the fork, another goes on without it."""

from __future__ import annotations

import ast
import sys
import tempfile
from contextlib import suppress
from functools import partial
from typing import Any

from ..forks import DeadlinePassed, Fork, Parent
from ..mutation.suite import Run, Suite
from .clock import Clock
from .hosts import Host
from .request import Amplifying
from .search import Search
from .target import Function, Target
from .trials import Runner

_MOST_RESTARTS = 4
_LAST_SECONDS = 1.0  # for the test that is being made when the time is up


class Amplifier:
    def __init__(self, request: Amplifying) -> None:
        self._run = Run(request)
        self._request = request
        self._goals: set[Any] = {tuple(goal) for goal in request["goals"]}
        self._mutants = list(request["mutants"])
        self._clock = Clock(self._run.deadline - _LAST_SECONDS, request["seconds_a_test"])
        self._avoided: set[str] = set()
        self._hosts: dict[str, Host] = {}

    def start(self) -> None:
        run = self._run
        with suppress(DeadlinePassed):
            run.collect_in_fork(lambda folder: run.collect(folder, self._with_suite))

    def _with_suite(self, suite: Suite) -> None:
        self._target = Target(self._run.stage, self._request["paths"], self._request["sources"])
        suite.report()
        for test in self._request["tests"]:
            with suppress(Exception):  # one test that cannot be a host must not stop the others
                self._hosts[test] = Host(test, suite.items[test])
        while self._hosts and len(self._avoided) < _MOST_RESTARTS:
            last: dict[str, Any] = {}
            with Fork(partial(self._run.report_faults, self._search), memory_mb=self._run.memory_mb) as fork:
                for last in fork.messages(self._run.deadline):
                    self._take(last)
            if last.get("kind") != "trying" or last["program"] in self._avoided:
                return
            self._avoided.add(last["program"])

    def _take(self, message: dict[str, Any]) -> None:
        if message["kind"] != "trying":
            self._run.answer.add(**message)
        if message["kind"] == "find":
            self._clock.count_find()
            self._goals -= set(message["find"]["reaches"])
            self._mutants = [mutant for mutant in self._mutants if mutant["id"] not in message["find"]["kills"]]

    def _search(self, parent: Parent) -> None:
        tempfile.tempdir = tempfile.mkdtemp()
        runner = Runner(self._hosts, self._target, parent)
        search = Search(runner, self._goals, self._mutants, self._functions(), self._avoided, parent.send, self._clock)
        search.run()
        parent.send({"kind": "searched", "trials": runner.count, "left": search.left()})

    def _functions(self) -> list[Function]:
        """This part's share of those that had something to find at the start."""
        request = self._request
        places = [*request["goals"], *((mutant["path"], mutant["line"], None) for mutant in request["mutants"])]
        wanted = set(map(self._target.function_at, places))
        functions = [function for function in self._target.functions if function in wanted]
        return functions[request["part"] :: request["parts"]]


def main(request: Amplifying) -> None:
    if not hasattr(ast, "unparse"):
        sys.exit("Varying the suite's tests needs Python 3.9 or later.")
    Amplifier(request).start()
