"""What a person can do after a run. A step has no words: each door offers it in its own way, or leaves it out."""

from typing import Literal

from ..runs.results import RunResult
from ..runs.summaries import awaits_client

Step = Literal[
    "approve",
    "reject",
    "resume",
    "take",  # the branch's work
    "fix",  # the run was told to stop at the failing test
    "bring-fix",  # it had neither a patch nor a model to fix with
    "use-model",  # a model might get further
    "retry",  # with another request
    "explain",  # why the work was refused
]


def steps_of(result: RunResult) -> list[Step]:
    """The likeliest comes first."""
    if result.exit_code == 4 and result.outcome != "answered":
        return ["reject"] if awaits_client(result.next_command) else ["approve", "reject"]
    if result.outcome == "answered":
        return []
    steps: list[Step] = []
    if (result.next_command or "").startswith("redfirst resume "):
        steps.append("resume")
    if result.branch:
        steps.append("take")
    if result.outcome == "reproduced":
        steps.append("bring-fix" if result.lacks == "fix" else "fix")
    if result.lacks == "model":
        steps.append("use-model")
    if result.exit_code:
        steps.append("retry")
    if result.exit_code == 1:
        steps.append("explain")
    return steps


def can_go_on(result: RunResult) -> bool:
    return bool({"reject", "resume"}.intersection(steps_of(result)))
