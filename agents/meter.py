"""Counts what a run spends, and stops it before a call that the budget does not cover."""

import time

from ..policies.budget import Budget, OutOfBudget, Usage, overspent


class Meter:
    def __init__(self, budget: Budget, spent: Usage | None = None) -> None:
        self.budget = budget
        self.start_from(spent or Usage())

    def start_from(self, spent: Usage) -> None:
        self._spent = spent
        self._started = time.monotonic() - spent.seconds

    @property
    def usage(self) -> Usage:
        return self._spent.model_copy(update={"seconds": round(time.monotonic() - self._started, 3)})

    @property
    def seconds_left(self) -> float:
        return max(self.budget.seconds - self.usage.seconds, 0.0)

    def check(self, *, next_tokens: int = 0, next_dollars: float = 0.0) -> None:
        if reason := overspent(self.budget, self.usage, next_tokens=next_tokens, next_dollars=next_dollars):
            raise OutOfBudget(reason)

    def add_model_call(self, input_tokens: int, output_tokens: int, dollars: float | None) -> None:
        self._add(
            model_calls=1,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            dollars=dollars or 0.0,
            unpriced_calls=int(dollars is None),
        )

    def add_test_run(self) -> None:
        self._add(test_runs=1)

    def _add(self, **amounts: float) -> None:
        totals = {name: getattr(self._spent, name) + amount for name, amount in amounts.items()}
        self._spent = self._spent.model_copy(update=totals)
