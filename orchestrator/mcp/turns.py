"""The tools of a run in which the client writes. They are those of redfirst's own agents, on a paused graph."""

from typing import Any, ClassVar

from pydantic import Field, ValidationError, create_model

from ...agents.llm.attempt import granted
from ...agents.llm.tools.edit import AddTest, Create, Delete, Replace
from ...agents.llm.tools.finish import DisputeTest, GivingUp, SubmitFix, SubmitTests
from ...agents.llm.tools.read import Read, Search
from ...agents.llm.tools.run import RunPython, RunTests
from ...agents.llm.tools.tool import Outcome, Tool, ToolContext, ToolError
from ...policies.budget import OutOfBudget
from ...policies.events import ToolCalled
from ...policies.facts import Oracle
from ...policies.text import explain
from ..commands import run as running
from ..graph.run_state import RunState
from ..runs import inputs
from ..runs.order import Order
from ..runs.results import CheckResult, MutateResult, RunResult
from ..runs.store import RunFolder
from ..runs.summaries import awaits_client, list_runs, status_at_rest, summarise
from . import briefs
from .commands import Check, Mutate
from .context import COMMAND, Call, Caller, OnRepo, OnRun, ToolReply


class Start(OnRepo):
    """Begin here to fix a bug, add a feature or write tests yourself. Starts a run in a private copy of the repo's
    last commit, and answers with the run's id, its first phase, what you may edit, and the likely code. Work on that
    copy only with this server's tools (read, search, create, replace, add_test, delete, run_tests, run_python), never
    with your own file tools, and call `submit` at the end of each phase. For a bug: write a failing test and submit it;
    it is frozen; then fix the source and submit again. The result is a new branch. A skill that tests the running
    app, or a slowdown, searches by itself first, and may answer with failing tests already frozen. The first call on
    a repo builds its environment, which can take minutes."""

    name = "start"

    issue: str = Field(default="", description="The report's whole text, as the user gave it; not a path or a URL")
    skill: str = Field(default="", description="One that `skills` lists. Leave out to have it chosen by the issue")
    target: str = Field(default="", description="The source file or folder to work on, if the skill takes one")
    against: str = Field(default="", description="For a slowdown: a branch, tag or commit on which it was faster")

    def answer(self, caller: Caller) -> ToolReply:
        result = running.start(
            caller.grant.repo(self.repo),
            issue=inputs.parse_issue(self.issue) if self.issue else None,
            skill=self.skill or None,
            target=self.target or None,
            against=self.against or None,
            flags=caller.grant.flags,
            listener=caller.listener,
            command=COMMAND,
            client=caller.writer,
            at=caller.place,
        )
        return _status(result)


class Status(Call):
    """After a call that answered "Still working": waits for it, and gives its answer, or says so again. Otherwise,
    where a run stands: its phase, what you may edit, the instructions and the last refusal, or else its result.
    Runs outlast this server; one that was cut off is taken up again. With no run, lists the latest runs."""

    name = "status"

    run: str = Field(default="", description="A run's id")

    def answer(self, caller: Caller) -> ToolReply:
        if not self.run:
            found = (run for repo in caller.grant.repos for run in list_runs(repo=repo, limit=20).runs)
            lines = (f"{x.run_id} {x.command}, {x.status}, {x.outcome or '-'}: {x.title or ''}" for x in found)
            return ToolReply("\n".join(lines) or "There are no runs yet. Begin one with `start`.")
        folder = caller.grant.run(self.run)
        summary = summarise(folder)
        if not _is_clients(folder, summary.command):
            return ToolReply(summary.model_dump_json(indent=1, exclude_none=True))
        while folder.live:  # the user's answer is being acted on, or an earlier server is stopping
            if caller.closing.wait(0.5):
                raise KeyboardInterrupt
        if not folder.has("order"):
            return _stored_reply(folder, summary.command.removeprefix(f"{COMMAND} "))
        if status_at_rest(folder) == "finished":
            return _status(folder.load("result", RunResult))
        return _status(running.resume(folder.id, flags={}, listener=caller.listener))


def _is_clients(folder: RunFolder, command: str) -> bool:
    if folder.has("order"):
        return folder.load("order", Order).client is not None
    return command.startswith(f"{COMMAND} ")


def _stored_reply(folder: RunFolder, tool: str) -> ToolReply:
    """Of a check or a mutation, which have no steps to go on from."""
    if not folder.has("result"):
        return ToolReply(f"Run {folder.id} was cut off before it had a result. Call `{tool}` again.", failed=True)
    if tool == Check.name:
        return Check.reply(folder.load("result", CheckResult))
    return Mutate.reply(folder.load("result", MutateResult))


class Work(OnRun):
    """Logged whether it is done or refused, as a call by one of our own agents is."""

    tool: ClassVar[type[Tool]]

    def as_tool(self, state: RunState) -> Tool:
        if self.tool.effect != "finishes" and self.tool not in granted(state.job):
            raise ToolError(f"The phase `{state.phase.name}` has no tool `{self.name}` here.", "allowed-tools")
        return self.tool.model_validate(self.model_dump(exclude={"run"}))

    def answer(self, caller: Caller) -> ToolReply:
        with running.at_clients_turn(caller.grant.run(self.run), caller.listener) as (state, machine):
            try:
                outcome = self._use(state)
            except BaseException:
                running.wait_for_client(state)
                raise
            if isinstance(outcome, ToolReply):
                running.wait_for_client(state)
                return outcome
            result = running.take_turn(state, machine, outcome)
        return _status(result, after=state)

    def _use(self, state: RunState) -> ToolReply | Outcome:
        phase = state.phase
        frozen = state.progress.frozen_files
        rule = None
        context = ToolContext(job=state.job, agent=phase.agent, may_edit=phase.may_edit, frozen_files=frozen)
        try:
            used = self.as_tool(state).use(context)
            outcome = ToolReply(used) if isinstance(used, str) else used
        except ToolError as error:
            rule = error.rule
            outcome = ToolReply(f"Refused [{rule}]: {error}" if rule else f"Error: {error}", failed=True)
        except ValidationError as error:
            outcome = ToolReply(f"Error: {explain(error)}.", failed=True)
        except OSError as error:
            outcome = ToolReply(f"Error: {error.strerror}.", failed=True)
        except OutOfBudget as spent:
            rule, outcome = "budget", ToolReply(f"Refused [budget]: {spent}", failed=True)
        text = outcome.text if isinstance(outcome, ToolReply) else "Received."
        given = self.model_dump(exclude={"run"})
        state.context.record(
            ToolCalled(agent=phase.agent, tool=self.name, arguments=given, result=text, refused_by=rule)
        )
        return outcome


class Submit(Work):
    """Ask to advance. redfirst runs the tests itself and judges the real diff of the run's copy. The answer is the
    next phase, the run's result, or a refusal with its reason: then your edits are still there, so mend them and
    submit again, within the submissions that are left. In a phase that writes tests, give `tests` and `oracle`."""

    name = "submit"
    effect = "finishes"

    summary: str = Field(description="One short imperative line, as for a commit")
    tests: list[str] = Field(default=[], description="Node ids of all new tests: path::name or path::Class::name")
    oracle: Oracle | None = Field(default=None, description="How the main test tells right from wrong")
    note: str = Field(default="", description="For the reviewer: what the issue and the diff do not show")

    def as_tool(self, state: RunState) -> Tool:
        if state.phase.agent != "test-writer":
            return SubmitFix(summary=self.summary, note=self.note)
        if not self.tests:
            due = "a test that shows the fault" if state.stage.is_red else "tests"
            told = f"The phase `{state.phase.name}` cannot be skipped. Write {due}, and give its id in `tests`."
            raise ToolError(told, "red-before-green" if state.stage.is_red else None)
        if state.stage.is_red and self.oracle is None:
            raise ToolError("State the `oracle`; most tests have `expected-value`.")
        return SubmitTests(
            summary=self.summary, tests=self.tests, oracle=self.oracle or "expected-value", note=self.note
        )


class Dispute(Work):
    """Say that the frozen test is wrong, because no correct change could pass it. It is withdrawn, with your edits
    to the source, and the run goes back to writing it. This is on the record, and can be done twice."""

    name = "dispute_test"
    effect = "finishes"

    reason: str = Field(description="What it expects wrongly, and the evidence")

    def as_tool(self, state: RunState) -> Tool:
        if state.phase.agent != "implementer" or not state.progress.frozen_tests:
            raise ToolError("No test is frozen for you to pass, so there is none to dispute.")
        return DisputeTest(reason=self.reason)


def _offer(tool: type[Tool], more: str) -> type[Work]:
    fields: dict[str, Any] = {name: (field.annotation, field) for name, field in tool.model_fields.items()}
    offered = create_model(tool.__name__, __base__=Work, __doc__=f"{tool.__doc__} {more}", **fields)
    offered.name, offered.effect, offered.tool = tool.name, tool.effect, tool
    return offered


def _status(result: RunResult, after: RunState | None = None) -> ToolReply:
    """`after` is the run as it stood before the turn that led to this."""
    if not awaits_client(result.next_command):
        return ToolReply(briefs.for_result(result), failed=result.outcome == "error")
    with running.at_clients_turn(RunFolder.find(result.run_id or ""), None) as (state, _):
        now = state.progress
        before = after.progress if after else None
        if before and len(now.accepted) == len(before.accepted) and now.attempt > before.attempt:
            return ToolReply(briefs.for_refusal(state), failed=True)
        passed = before is not None and len(now.accepted) > len(before.accepted)
        news = f"Accepted: the phase `{now.passed[-1].phase}` has passed.\n\n" if passed else ""
        return ToolReply(news + briefs.for_phase(state))


_IN_COPY = "Paths are relative to the top of the run's private copy of the repo."
_EDITS = f"{_IN_COPY} Refused if the phase may not edit the file, or it is frozen."
TOOLS: tuple[type[Call], ...] = (
    Start,
    Status,
    *(_offer(tool, _IN_COPY) for tool in (Read, Search)),
    *(_offer(tool, _EDITS) for tool in (Create, Replace, AddTest, Delete)),
    *(
        _offer(tool, "It runs in the sandbox, on the run's copy, and spends no submission.")
        for tool in (RunTests, RunPython)
    ),
    Submit,
    Dispute,
    _offer(GivingUp, "The run ends, and delivers the phases that have passed."),
)
