"""Collects the hosts, and runs the search in a fork. If a program ends that fork, another goes on without it."""

from __future__ import annotations

import ast
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from ..forks import DeadlinePassed, Fork, Parent, now
from ..mutation.suite import Run, Suite
from .hosts import Host, Unusable
from .request import Amplifying
from .search import Search
from .target import Target
from .trials import Runner

_MOST_FORKS = 4
_LAST_SECONDS = 1.0  # for the test that is being made when the time is up


class Amplifier:
    def __init__(self, request: Amplifying) -> None:
        self._run = Run(request)
        self._request = request
        self._goals: set[Any] = {tuple(goal) for goal in request["goals"]}
        self._mutants = list(request["mutants"])
        self._avoided: set[str] = set()

    def start(self) -> None:
        run = self._run
        with suppress(DeadlinePassed):
            run.collect_in_fork(lambda folder: run.collect(folder, self._with_suite))

    def _with_suite(self, suite: Suite) -> None:
        suite.report()
        hosts: dict[str, Host] = {}
        for test in self._request["tests"]:
            with suppress(Unusable, KeyError, OSError, SyntaxError):
                hosts[test] = Host(test, suite.items[test])
        for _ in range(_MOST_FORKS if hosts else 0):
            suite.separate_capture()
            with Fork(partial(self._run.report_faults, self._search, hosts), memory_mb=self._run.memory_mb) as fork:
                if self._follow(fork):
                    return

    def _follow(self, fork: Fork) -> bool:
        """Whether the search came to its end."""
        last: dict[str, Any] = {}
        for last in fork.messages(self._run.deadline):
            if last["kind"] != "trying":
                self._run.answer.add(**last)
            if last["kind"] == "find":
                self._goals -= set(last["find"]["reaches"])
                self._mutants = [mutant for mutant in self._mutants if mutant["id"] not in last["find"]["kills"]]
        self._avoided.add(last.get("program", ""))
        return last.get("kind") == "searched"

    def _search(self, hosts: dict[str, Host], parent: Parent) -> None:
        target = Target(self._run.stage, self._request["paths"], self._request["sources"])
        runner = Runner(hosts, target, parent)
        search = Search(
            runner, self._goals, self._mutants, self._avoided, lambda find: parent.send({"kind": "find", "find": find})
        )
        search.run(self._run.deadline - _LAST_SECONDS)
        is_late = now() > self._run.deadline - _LAST_SECONDS
        left: dict[str, str] = {}
        for function in search.left():
            faults = search.faults[function.name].most_common(1)
            usual = "there was no time for it" if is_late else "no change to the suite's tests shows more of it"
            left[function.name] = (
                f"calling it {faults[0][0]}"
                if faults and faults[0][0].startswith(("ends", "uses", "starts", "changes", "takes"))
                else usual
            )
        parent.send({"kind": "searched", "trials": runner.count, "left": left})


def main(request: Amplifying) -> None:
    if not hasattr(ast, "unparse"):
        sys.exit("Varying the suite's tests needs Python 3.9 or later.")
    Amplifier(request).start()
