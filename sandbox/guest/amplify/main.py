"""Collects the hosts, and shares the search among forks. If a program ends a fork, another goes on without it."""

from __future__ import annotations

import ast
import select
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..forks import DeadlinePassed, Fork, Parent, cores, now
from ..mutation.suite import Run, Suite
from .clock import Clock
from .hosts import Host
from .request import Amplifying
from .search import Search
from .target import Target
from .trials import Runner

_MOST_WORKERS = 4
_MOST_RESTARTS = 4
_TURN_SECONDS = 0.06  # for listening to one worker, since the others stop when their pipes are full
_LAST_SECONDS = 1.0  # for the test that is being made when the time is up


@dataclass
class Share:
    """One worker's part: of the target's functions, those whose number leaves this remainder."""

    number: int
    of: int = 0  # 0 until the first worker has seen whether tests can run side by side
    last: dict[str, Any] = field(default_factory=dict)  # pyright: ignore[reportUnknownVariableType]


class Amplifier:
    def __init__(self, request: Amplifying) -> None:
        self._run = Run(request)
        self._request = request
        self._goals: set[Any] = {tuple(goal) for goal in request["goals"]}
        self._mutants = list(request["mutants"])
        self._avoided: set[str] = set()
        self._hosts: dict[str, Host] = {}
        self._workers: dict[Fork, Share] = {}

    def start(self) -> None:
        run = self._run
        with suppress(DeadlinePassed):
            run.collect_in_fork(lambda folder: run.collect(folder, self._with_suite))

    def _with_suite(self, suite: Suite) -> None:
        self._suite = suite
        self._target = Target(self._run.stage, self._request["paths"], self._request["sources"])
        suite.report()
        for test in self._request["tests"]:
            with suppress(Exception):  # one test that cannot be a host must not stop the others
                self._hosts[test] = Host(test, suite.items[test])
        if self._hosts:
            self._start(Share(0))
        while self._workers and now() < self._run.deadline:
            select.select(list(self._workers), [], [], 0.1)
            for fork in list(self._workers):
                self._listen(fork)
        for fork in self._workers:
            fork.close()

    def _start(self, share: Share) -> None:
        work = partial(self._run.report_faults, self._search, share)
        self._workers[Fork(work, memory_mb=self._run.memory_mb)] = share

    def _listen(self, fork: Fork) -> None:
        share = self._workers[fork]
        until = now() + _TURN_SECONDS
        try:
            while now() < until:
                share.last = fork.receive(_TURN_SECONDS)
                self._take(share, share.last)
            return
        except TimeoutError:
            return
        except EOFError:
            fork.close()
            del self._workers[fork]
        if share.last.get("kind") == "trying" and len(self._avoided) < _MOST_RESTARTS:
            self._avoided.add(share.last["program"])
            self._start(Share(share.number, share.of))

    def _take(self, share: Share, message: dict[str, Any]) -> None:
        if message["kind"] == "workers":
            share.of = message["count"]
            for number in range(1, share.of):
                self._start(Share(number, share.of))
        elif message["kind"] != "trying":
            self._run.answer.add(**message)
        if message["kind"] == "find":
            self._goals -= set(message["find"]["reaches"])
            self._mutants = [mutant for mutant in self._mutants if mutant["id"] not in message["find"]["kills"]]

    def _search(self, share: Share, parent: Parent) -> None:
        self._suite.separate_capture()
        tempfile.tempdir = tempfile.mkdtemp()
        runner = Runner(self._hosts, self._target, parent)
        if not share.of:
            runner.survey(next(iter(self._hosts.values())))
            is_alone = runner.shares_something or self._request["shares_data"]
            share.of = 1 if is_alone else min(cores(), _MOST_WORKERS, len(self._functions()) or 1)
            parent.send({"kind": "workers", "count": share.of})
        own = self._functions()[share.number :: share.of]
        clock = Clock(self._run.deadline - _LAST_SECONDS, self._request["seconds_a_test"] * share.of)
        search = Search(runner, self._goals, self._mutants, own, self._avoided, parent.send, clock)
        search.run()
        parent.send({"kind": "searched", "trials": runner.count, "left": search.left()})

    def _functions(self) -> list[Any]:
        """Those that had something to find at the start, so that each worker has the same list."""
        request = self._request
        places = [*request["goals"], *((mutant["path"], mutant["line"], None) for mutant in request["mutants"])]
        wanted = set(map(self._target.function_at, places))
        return [function for function in self._target.functions if function in wanted]


def main(request: Amplifying) -> None:
    if not hasattr(ast, "unparse"):
        sys.exit("Varying the suite's tests needs Python 3.9 or later.")
    Amplifier(request).start()
