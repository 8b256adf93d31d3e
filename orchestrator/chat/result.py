"""What one message comes to. With --json, these are the keys, beside those of a run."""

from ..runs.results import RunResult
from .acts import Act
from .conversation import Proposal

_MOST_LISTED = 30


class ChatResult(RunResult):
    conversation: str | None = None
    act: Act | None = None
    target: str | None = None
    symbol: str | None = None
    question: str | None = None  # set when more must be said; nothing was run
    options: tuple[str, ...] = ()
    details: tuple[str, ...] = ()  # the evidence for an answer, by lines
    diff: str = ""
    proposals: tuple[Proposal, ...] = ()  # of the model; `yes` starts them
    earlier: tuple["ChatResult", ...] = ()  # when one `yes` started several runs, those before this one

    @property
    def awaits_approval(self) -> bool:
        """A check that needs review has the same exit code as a waiting run, but it has ended."""
        return self.exit_code == 4 and self.outcome != "answered"


def of_run(result: RunResult) -> ChatResult:
    return ChatResult.model_validate(result.model_dump())


def answered(reason: str, *details: str) -> ChatResult:
    return ChatResult(outcome="answered", reason=reason, details=details, exit_code=0)


def summary(result: ChatResult) -> str:
    """What the user is shown of a result, but for its diff."""
    lines = [summary(each) for each in result.earlier]
    if result.skill and result.run_id:
        lines.append(f"Run {result.run_id} of {result.skill} ended `{result.outcome}`. {result.reason}")
    if result.branch:
        lines.append(f"Branch: {result.branch}")
    lines += [f"Test: {test}" for test in result.tests[:_MOST_LISTED]]
    if result.tests[_MOST_LISTED:]:
        lines.append(f"And {len(result.tests) - _MOST_LISTED} more tests.")
    lines += [f"Finding: [{finding.rule}] {finding.message}" for finding in result.findings[:_MOST_LISTED]]
    lines += [f"Suspected bug: {suspect.title}. {suspect.why}" for suspect in result.suspects]
    lines += [f"Note: {note}" for note in result.notes]
    lines += result.details
    lines += [f"Proposed: {proposal.summary}" for proposal in result.proposals]
    return "\n".join(lines)
