"""The search for branches. In each epoch the workers search apart for a moment, then pool their finds."""

from __future__ import annotations

import gc
from collections import Counter
from functools import partial
from time import monotonic
from typing import Iterable, Iterator

from .cases import Case
from .cost import MISFIT
from .epoch import Epoch
from .examples import Examples, first_sources
from .frontier import Frontier
from .judge import Judge
from .request import Goal, Round
from .runner import Runner
from .state import Find, Message, State
from .workers import WORKERS, gather, worker_errors

_EPOCH = 1.2
_ENOUGH_RUNS = 800  # in an epoch
_STALLED = 1.5  # seconds with no gain, after which private helpers are called
_TRIES = 200  # to shrink a case for one goal


class Explorer:
    def __init__(self, runner: Runner, state: State, goals: Iterable[Goal]) -> None:
        self.runner = runner
        self.state = state
        self.goals = set(goals)
        self.judge = Judge(runner, state)
        self._frontier = Frontier(runner.catalogue)

    def load_seeds(self, request: Round, stage: str, deadline: float) -> None:
        """Start from what people wrote."""
        sources = [("snippet", text) for text in request["snippets"]]
        if not self.state.epochs:
            sources += first_sources(self.runner, request, stage)
        batches = [sources[start::WORKERS] for start in range(min(WORKERS, len(sources)))]
        self._pool(gather(batches, Examples(self.runner, deadline).read, max(deadline - monotonic(), 0) + 1, deadline))
        self.judge = Judge(self.runner, self.state)

    def _pool(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if message[0] == "error":
                worker_errors.append(message[1])
            else:
                self.state.merge(message, self.goals)

    def explore(self, deadline: float) -> None:
        state = self.state
        length = _EPOCH
        while monotonic() < deadline - 0.1:
            self.runner.catalogue.prepare(state.called)
            began = monotonic()
            before = state.progress
            runs = state.runs
            if state.idle > _STALLED or state.rounds > 1:
                state.queue += state.helper_calls
                state.helper_calls = []
            gc.freeze()  # so that the forks share more of their memory
            jobs = [state.epochs * WORKERS + number for number in range(WORKERS)]
            work = partial(self._work, state.queue, min(deadline, began + length))
            state.queue = []
            self._pool(gather(jobs, work, length + 1.5, deadline))
            self._reconsider()
            state.epochs += 1
            # Where calls are slow or the machine is busy, forks would take the time, and no gain means little.
            pace = min((state.runs - runs) / _ENOUGH_RUNS, 1)
            length = _EPOCH if pace == 1 else min(length * 2, 2.5 * _EPOCH)
            if state.progress > before:
                state.idle = 0.0
            else:
                state.idle += (monotonic() - began) * max(pace, 0.3)
            if state.idle > 2 and state.progress == 2 * len(self.goals):
                return

    def _work(self, queue: list[Case], end: float, seed: int) -> Iterator[Message]:
        epoch = Epoch(self.runner, self.state, self.judge, self._frontier, self.goals, seed)
        return epoch.work(queue[seed % WORKERS :: WORKERS], end)

    def _reconsider(self) -> None:
        """What has been learnt of the parameters may show that an earlier find gives them the wrong kind."""
        state = self.state
        for find in {*state.best.values(), *state.confirmed.values()}:
            misfits = 0 if find.documented else self.judge.misfits(find.case, find.live, find.refused)
            if misfits is None:
                state.rejected.add(find.text)
                state.confirmed.pop(find.text, None)
                state.best = {goal: best for goal, best in state.best.items() if best is not find}
            else:
                find.cost += MISFIT * (misfits - find.misfits)
                find.misfits = misfits

    def shrink_finds(self, finds: list[Find], deadline: float) -> None:
        """Shrink each find for the goals that it is the best for. Several small cases may come of a large one."""
        best = self.state.best
        judge = self.judge

        def work(batch: list[Find]) -> Iterator[Message]:
            for find in batch:
                own = {goal for goal in find.hit if best.get(goal) is find}
                while own and monotonic() < deadline:
                    goal = min(own, key=lambda goal: (counts[goal], goal[2] is None, str(goal)))
                    case = judge.shrinker.shrunk(find.case, partial(price, goal), find.cost, _TRIES, deadline)
                    small = judge.find(case)
                    own.discard(goal)
                    if small:
                        own -= small.hit
                    if small and small.cost < find.cost:
                        small.shrunk = monotonic() < deadline
                        yield "find", small
                if monotonic() < deadline:
                    yield "shrunk", find.text

        def price(goal: Goal, case: Case, limit: float) -> float | None:
            outcome = self.runner.run(case)
            cost = judge.cost(outcome) if goal in outcome.hit else None
            if cost is None or cost >= limit:
                return None
            find = judge.find(case)
            if find and goal in find.hit and find.cost < limit:
                return find.cost
            return None

        counts = Counter(goal for find in finds for goal in find.hit)
        large = sorted((find for find in finds if not find.shrunk and not find.documented), key=lambda f: -f.cost)
        batches = [large[start::WORKERS] for start in range(min(WORKERS, len(large)))]
        self._pool(gather(batches, work, max(deadline - monotonic(), 0) + 1, deadline))
