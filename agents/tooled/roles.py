"""The four agents: each is a brief, a set of tools and the loop."""

from collections.abc import Callable, Mapping, Sequence

from ..job import Bench, Dispute, GiveUp, Job, Plan, Proposal, Review, Submission
from . import briefs
from .conversation import Conversation
from .editing import AddTest, Create, Delete, Replace
from .finishing import Approve, DisputeTest, GivingUp, HandOver, SendBack, SubmitFix, SubmitPassing, SubmitTests
from .looking import Read, Search
from .loop import Loop, Stuck
from .running import RunPython, RunTests, SuspectBug
from .tool import Desk, Outcome, Tool

_GRANTS: dict[str, tuple[type[Tool], ...]] = {
    "search": (Search,),
    "read": (Read,),
    "edit": (Create, Replace, AddTest, Delete),
    "run-tests": (RunTests, RunPython),
}
_BRIEF_STEPS = 8  # for the two agents that only look


def plan(bench: Bench, draft: Plan, skills: Mapping[str, str]) -> Plan | GiveUp:
    """Improve on the model-free draft, which stands if the model cannot finish."""
    if not bench.issue.text:  # a target alone leaves nothing to work out
        return draft
    desk = Desk(bench=bench, agent="planner", draft=draft, skills=tuple(skills))
    loop = Loop(desk, [Search, Read, HandOver, GivingUp], briefs.for_planner(bench, draft, skills))
    try:
        outcome = loop.run(min(bench.budget.steps, _BRIEF_STEPS))
    except Stuck:
        return draft
    assert isinstance(outcome, Plan | GiveUp)
    return outcome


def write_tests(job: Job) -> Proposal | GiveUp:
    finishers = [SubmitTests] if briefs.is_red(job) else [SuspectBug, SubmitPassing]
    outcome = _attempt(job, "test-writer", [*granted(job), *finishers], briefs.for_test_writer)
    assert isinstance(outcome, Proposal | GiveUp)
    return outcome


def implement(job: Job) -> Proposal | GiveUp | Dispute:
    tools = [tool for tool in granted(job) if tool is not AddTest]
    finishers = [SubmitFix, DisputeTest] if job.frozen_tests else [SubmitFix]
    outcome = _attempt(job, "implementer", [*tools, *finishers], briefs.for_implementer)
    assert isinstance(outcome, Proposal | GiveUp | Dispute)
    return outcome


def review(submission: Submission) -> Review:
    """A reviewer that does not decide has not approved."""
    bench = submission.job.bench
    tools = [*(tool for tool in granted(submission.job) if tool.effect != "writes"), Approve, SendBack, GivingUp]
    loop = Loop(Desk(bench=bench, agent="reviewer"), tools, briefs.for_reviewer(submission))
    try:
        outcome = loop.run(min(bench.budget.steps, _BRIEF_STEPS))
    except Stuck as stuck:
        outcome = GiveUp(reason=str(stuck))
    assert isinstance(outcome, Review | GiveUp)
    if isinstance(outcome, GiveUp):
        return Review(approved=False, reason=f"The reviewer reached no decision. {outcome.reason}")
    return outcome


def granted(job: Job) -> list[type[Tool]]:
    tools = [tool for name, tools in _GRANTS.items() if name in job.phase.tools for tool in tools]
    return tools if job.bench.codebase.language == "python" else [t for t in tools if t not in (AddTest, RunPython)]


def _attempt(job: Job, agent: str, tools: Sequence[type[Tool]], brief: Callable[[Job], Conversation]) -> Outcome:
    # A file for each attempt, so that one that is run again after a crash starts from the same place.
    before, after = (job.notes / f"{agent}-{attempt}.json" for attempt in (job.attempt - 1, job.attempt))
    if job.feedback and (conversation := Conversation.load(before)):
        conversation.answer(briefs.verdict(job))
    else:
        conversation = brief(job)
    desk = Desk(bench=job.bench, agent=agent, may_edit=job.phase.may_edit, frozen_files=job.frozen_files)
    try:
        outcome = Loop(desk, [*tools, GivingUp], conversation).run(job.bench.budget.steps)
    except Stuck as stuck:
        return GiveUp(reason=str(stuck))
    conversation.save(after)
    return outcome
