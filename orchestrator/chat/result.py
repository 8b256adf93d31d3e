"""What one message comes to. With --json, these are the keys, beside those of a run."""

from ..runs.results import RunResult
from .acts import Act


class ChatResult(RunResult):
    conversation: str | None = None
    act: Act | None = None
    target: str | None = None
    symbol: str | None = None
    question: str | None = None  # set when more must be said; nothing was run
    options: tuple[str, ...] = ()
    details: tuple[str, ...] = ()  # the evidence for an answer, by lines
    diff: str = ""

    @property
    def awaits_approval(self) -> bool:
        """A check that needs review has the same exit code as a waiting run, but it has ended."""
        return self.exit_code == 4 and self.outcome != "answered"


def of_run(result: RunResult) -> ChatResult:
    return ChatResult.model_validate(result.model_dump())


def answered(reason: str, *details: str) -> ChatResult:
    return ChatResult(outcome="answered", reason=reason, details=details, exit_code=0)
