"""Makes the trials of one seed. A process runs the test up to the call, and serves until a trial leaves a trace."""

from __future__ import annotations

import json
from collections import deque
from contextlib import suppress
from typing import Any, Callable

from ..forks import Fork, Parent, now
from ..mutation.suite import Run
from .request import Change, Comparing, Seed

_MOST_CHANGES = 3  # in one trial
_FEWEST_TRIALS = {"none": 0, "nearby": 20, "wide": 40}  # however slow they are, so that load changes no verdict
_ENOUGH_FORKS = 30  # for a call that needs its test run again for each trial
_MOST_TRIALS = 250
_FIRST_FOLLOWERS = 16
_MOST_FOLLOWERS = 60
_MOST_UNANSWERED = 5
_TEAR_DOWN_SECONDS = 3.0


class Search:
    def __init__(self, run: Run, request: Comparing, seed: Seed, reached: set[int]) -> None:
        """`reached` is shared by the seeds of one function."""
        self._run = run
        self._request = request
        self._seed = seed
        self._reached = reached
        self._asked = deque(trial["changes"] for trial in request["trials"] if trial["seed"] == seed)
        self._found: deque[list[Change]] = deque()
        if request["alone"]:
            self._asked = deque(changes for changes in self._asked for _ in range(2))
        elif request["search"] != "none" and [] not in self._asked:
            self._asked.appendleft([])
        self._known = set(map(json.dumps, self._asked))
        self._searched = 0
        self._forks = 0  # that were started for the search
        self._unanswered = 0

    def run(self, reach_the_call: Callable[[Parent], object], deadline: float) -> None:
        """The deadline is only for what goes beyond the least search."""
        self._deadline = deadline
        while self._has_more():
            self._forks += not self._asked
            with Fork(reach_the_call, memory_mb=self._run.memory_mb) as fork:
                try:
                    if fork.receive(min(self._request["test_seconds"], self._run.deadline - now())) != "ready":
                        return
                except (EOFError, TimeoutError):
                    return
                self._serve(fork)
        if self._has_done_enough():
            self._run.answer.add(kind="searched", function=self._seed["function"])

    def _has_more(self) -> bool:
        if now() > self._run.deadline or self._unanswered >= _MOST_UNANSWERED:
            return False
        has_time = self._searched < _MOST_TRIALS and now() < self._deadline
        return not self._has_done_enough() or (bool(self._found) and has_time)

    def _has_done_enough(self) -> bool:
        has_searched = self._searched >= _FEWEST_TRIALS[self._request["search"]] or self._forks >= _ENOUGH_FORKS
        return not self._asked and (not self._found or has_searched)

    def _serve(self, fork: Fork) -> None:
        is_serving = True
        while is_serving and self._has_more():
            if self._asked:
                changes = self._asked.popleft()
            else:
                changes = self._found.popleft()
                self._searched += 1
            try:
                fork.send({"changes": changes, "reached": self._reached})
                answer = fork.receive(self._run.deadline - now())
            except (EOFError, TimeoutError, OSError):
                self._unanswered += not self._request["alone"]
                self._report(changes, {"answered": False, "stuck": True})
                return
            self._report(changes, answer["outcome"])
            self._reached.update(answer["outcome"].get("marks", ()))
            self._follow(changes, answer["suggested"])
            is_serving = answer["clean"]
            if self._request["alone"]:
                break
        # The test's fixtures may have to clean a database that the next process will use.
        with suppress(EOFError, TimeoutError, OSError):
            if is_serving:
                fork.send(None)
            fork.receive(_TEAR_DOWN_SECONDS)

    def _follow(self, changes: list[Change], suggested: list[Change]) -> None:
        if len(changes) >= _MOST_CHANGES:
            return
        followers: list[list[Change]] = []
        for change in suggested:
            combined = [*changes, change]
            if json.dumps(combined) not in self._known:
                self._known.add(json.dumps(combined))
                followers.append(combined)
        if changes:
            # The first are those aimed at a comparison, and must not wait behind all others.
            self._found.extendleft(reversed(followers[:_FIRST_FOLLOWERS]))
            self._found.extend(followers[_FIRST_FOLLOWERS:_MOST_FOLLOWERS])
        else:
            self._found.extend(followers)

    def _report(self, changes: list[Change], outcome: dict[str, Any]) -> None:
        self._run.answer.add(kind="call", seed=self._seed, changes=changes, **outcome)
