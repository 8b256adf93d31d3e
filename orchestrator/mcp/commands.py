"""The tools that mirror a command. None takes a waiver or a setting: those are the user's."""

from pydantic import Field

from ...agents.llm.render import clip
from ...policies.audit.reader import event_of, records
from ...policies.errors import BadInput
from ..commands import check, mutate, run
from ..commands.audit import verify_run
from ..reports.timeline import tell
from ..runs import inputs
from ..runs.results import CheckResult, MutateResult
from . import briefs
from .context import COMMAND, Call, Caller, OnCheckout, OnRepo, OnRun, ToolReply

_MOST_SURVIVORS = 40
_MOST_RECORDS = 200


class Skills(OnRepo):
    """List the skills: the kinds of work that `start` and `strengthen` can do, with their inputs and phases."""

    name = "skills"
    effect = "looks"

    def answer(self, caller: Caller) -> ToolReply:
        found = caller.grant.skills(caller.grant.repo(self.repo))
        lines: list[str] = []
        for skill in found.skills.values():
            phases = " → ".join(f"{phase.name} (edits {', '.join(phase.may_edit)})" for phase in skill.rules.phases)
            remarks = "" if caller.client.may_use(skill) else " NOT AVAILABLE: only the user can allow it."
            about = " ".join(skill.description.split())
            needs = ", ".join(skill.rules.inputs) or "none"
            if "app" in skill.rules.needs:
                remarks += " It needs [app] in the repo's redfirst.toml."
            lines.append(f"{skill.name}: {about} Inputs: {needs}. Phases: {phases}.{remarks}")
        return ToolReply("\n".join([*lines, *(f"{name}: broken. {error}" for name, error in found.broken.items())]))


class Check(OnCheckout):
    """Judge a change that you made with your own tools in the user's checkout; it needs no run. A change to what
    the source does passes only with a test that fails on the old source and passes on the new, and with no
    regression. Answers with a verdict and findings. The verdict `review` shows no fault, but lists what only the user
    can say is meant: show them the list. Only the user can allow that, or waive a finding."""

    name = "check"

    base: str = Field(default="HEAD", description="The branch or commit that the change is meant for")
    head: str = Field(default="", description="The change's branch or commit. Leave out for the working tree")
    skill: str = Field(default="", description="A skill to hold the change to")
    issue: str = Field(default="", description="The text of the report that the change claims to settle")

    def answer(self, caller: Caller) -> ToolReply:
        repo = caller.grant.repo(self.repo)
        if self.skill:
            caller.client.require(caller.grant.skills(repo, self.base).get(self.skill))
        result = check.check(
            repo,
            base=self.base,
            head=self.head or None,
            skill=self.skill or None,
            issue=inputs.parse_issue(self.issue) if self.issue else None,
            flags=caller.grant.flags,
            listener=caller.listener,
            command=f"{COMMAND} check",
            client=caller.name,
            at=caller.place,
        )
        return self.reply(result)

    @staticmethod
    def reply(result: CheckResult) -> ToolReply:
        text = result.model_dump_json(indent=1, exclude={"version", "usage", "gates"}, exclude_none=True)
        return ToolReply(text, failed=result.verdict == "error")


class Strengthen(OnRepo):
    """Have redfirst itself search for passing tests of a source file or folder, as of the last commit. It keeps
    those that are steady and cover or catch something new, on a new branch. It takes a minute or more, so
    expect to collect its result with `status`."""

    name = "strengthen"

    target: str = Field(default="", description="A source file or folder, from the top of the repo")
    diff: str = Field(default="", description="Aim only at the lines committed since this revision; needs no target")
    skill: str = Field(default="", description="One that `skills` lists with the input `target`")
    seconds: float | None = Field(default=None, gt=0, description="For the search; at most the user's own limit")

    def answer(self, caller: Caller) -> ToolReply:
        repo = caller.grant.repo(self.repo)
        flags = dict(caller.grant.flags)
        if self.seconds:
            flags["search_seconds"] = min(self.seconds, caller.grant.settings(repo).search_seconds)
        result = run.start(
            repo,
            issue=None,
            skill=self.skill or None,
            target=self.target or None,
            diff=self.diff or None,
            flags=flags,
            listener=caller.listener,
            command=f"{COMMAND} strengthen",
            client=caller.client,
            at=caller.place,
        )
        return ToolReply(briefs.for_result(result), failed=result.outcome == "error")


class Mutate(OnCheckout):
    """Plant small faults in a copy of the working tree's source, and list those that no test notices: each
    survivor shows a test that is missing. It changes nothing."""

    name = "mutate"

    target: str = Field(min_length=1, description="A source file or folder, from the top of the repo")
    diff: str = Field(default="", description="Mutate only the lines changed since this branch or commit")
    seconds: float | None = Field(default=None, gt=0, description="Stop then, with a random sample")

    def answer(self, caller: Caller) -> ToolReply:
        result = mutate.mutate(
            caller.grant.repo(self.repo),
            target=self.target,
            diff=self.diff or None,
            budget=self.seconds,
            flags=caller.grant.flags,
            listener=caller.listener,
            command=f"{COMMAND} mutate",
            client=caller.name,
            at=caller.place,
        )
        return self.reply(result)

    @staticmethod
    def reply(result: MutateResult) -> ToolReply:
        first = sorted(result.survivors, key=lambda each: each.status != "survived")[:_MOST_SURVIVORS]
        more = [f"Only {len(first)} survivors are listed."] if len(first) < len(result.survivors) else []
        shown = result.model_copy(update={"survivors": tuple(first), "notes": (*result.notes, *more)})
        return ToolReply(
            shown.model_dump_json(indent=1, exclude={"version", "usage"}), failed=result.outcome == "error"
        )


class Audit(OnRun):
    """Verify a run's audit log and show it as a timeline of every step, test run and decision, or show one record
    in full. It takes the `run_id` of a check too."""

    name = "audit"
    effect = "looks"

    record: int | None = Field(default=None, ge=1, description="The number of a record to show in full")
    start: int = Field(default=1, ge=1, description="The timeline's first record")

    def answer(self, caller: Caller) -> ToolReply:
        log = caller.grant.run(self.run).audit
        if self.record is not None:
            for entry in records(log):
                if entry.seq == self.record:
                    return ToolReply(clip(event_of(log, entry).model_dump_json(indent=1), 40_000))
            raise BadInput(f"The log has no record {self.record}.", "The timeline's first column has the numbers.")
        found = verify_run(str(log))
        last = self.start + _MOST_RECORDS - 1
        if not found.ok:
            return ToolReply(f"The log does NOT verify. {found.problem}", failed=True)
        told = ((x.seq, tell(event_of(log, x))) for x in records(log) if self.start <= x.seq <= last)
        lines = [f"{seq} {line.actor}: {' '.join(line.text.split())[:300]}" for seq, line in told]
        more = [f"It goes on: call again with start={last + 1}."] if last < found.records else []
        return ToolReply(
            "\n".join([f"The log verifies: {found.records} records, ending on {found.head}.", *lines, *more])
        )


TOOLS: tuple[type[Call], ...] = (Skills, Check, Strengthen, Mutate, Audit)
