"""What a run may spend, and what it has."""

from pydantic import Field

from .facts import Fact


class Budget(Fact):
    attempts: int = Field(default=4, ge=1)  # proposals by one strategy in one phase
    steps: int = Field(default=30, ge=1)  # model calls within one attempt
    seconds: float = Field(default=3600, gt=0)
    tokens: int = Field(default=1_000_000, ge=1)
    dollars: float = Field(default=5.0, ge=0)


class Usage(Fact):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    unpriced_calls: int = 0  # calls to a model that the price table lacks, so `dollars` leaves them out
    test_runs: int = 0
    seconds: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})


class OutOfBudget(Exception):
    """Raised before a call that the budget does not cover. Agents let it through; the graph ends the run."""


def overspent(budget: Budget, usage: Usage, *, next_tokens: int = 0, next_dollars: float = 0.0) -> str | None:
    """Say which limit stops the next call, if one does."""
    if usage.seconds >= budget.seconds:
        return f"The time budget of {budget.seconds:g} s is spent; raise it with --max-seconds."
    if usage.tokens + next_tokens > budget.tokens:
        return f"The budget of {budget.tokens:,} tokens does not cover another call; raise it with --max-tokens."
    if usage.dollars + next_dollars > budget.dollars:
        return f"The budget of ${budget.dollars:g} does not cover another call; raise it with --max-dollars."
    return None
