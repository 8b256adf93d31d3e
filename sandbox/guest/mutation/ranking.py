"""Orders the tests for a mutant, so that its killer is found soon. The order never changes a verdict."""

from __future__ import annotations

from collections import Counter
from typing import Mapping

from .baseline import Baseline
from .request import Edit

_LIKELIEST = 8  # the others run in the suite's order, so that wider fixtures are set up once
_SLOW_SECONDS = 0.1


class Ranking:
    def __init__(self, baseline: Baseline) -> None:
        self._reach = baseline.reach
        self._seconds = {test: _seconds(record["cpu"], record["wall"]) for test, record in baseline.sound.items()}
        self._kills: dict[object, Counter[str]] = {}  # by line, and by function
        self.kills: Counter[str] = Counter()

    def add_kill(self, mutant: Edit, test: str) -> None:
        self.kills[test] += 1
        for key in _keys(mutant):
            self._kills.setdefault(key, Counter())[test] += 1

    def order(
        self, mutant: Edit, tests: list[str], covering: set[str], calling: set[str], hint: str | None
    ) -> list[str]:
        """`covering` run the mutant's line, and `calling` its function. `hint` killed it on another tree."""
        on_line, in_function = (self._kills.setdefault(key, Counter()) for key in _keys(mutant))
        name = mutant["function"].rpartition(".")[2].strip("_").lower()

        def unlikeliness(test: str) -> tuple[object, ...]:
            worth = self._reach[test] / (self._seconds[test] + 0.005)
            far = test not in covering, test not in calling
            return test != hint, -on_line.get(test, 0), far, -in_function.get(test, 0), name not in test.lower(), -worth

        slow = [test for test in _slowest(tests, self._seconds) if test != hint]
        tests = [test for test in tests if test not in slow]
        likeliest = sorted(tests, key=unlikeliness)[:_LIKELIEST]
        others = [test for test in tests if test not in likeliest]
        others.sort(key=lambda test: test not in covering)
        return [*likeliest, *others, *slow]


def _seconds(cpu: float, wall: float) -> float:
    """On a busy machine, a short wait says nothing about the test."""
    return max(cpu, wall - 1)


def _slowest(tests: list[str], seconds: Mapping[str, float]) -> list[str]:
    """Those that each take longer than all quicker ones together, the quickest first."""
    slow = sorted((test for test in tests if seconds[test] > _SLOW_SECONDS), key=seconds.__getitem__)
    if not slow:
        return []
    total = sum(seconds[test] for test in tests)
    slowest: list[str] = []
    while slow and 2 * seconds[slow[-1]] > total:
        total -= seconds[slow[-1]]
        slowest.insert(0, slow.pop())
    return slowest


def _keys(mutant: Edit) -> tuple[object, object]:
    return (mutant["path"], mutant["line"]), (mutant["path"], mutant["function"])
