"""Tools that propose work. None starts it: the user is shown the proposal, and is asked."""

from pathlib import PurePosixPath

from pydantic import Field

from ....agents.llm.tools.files import missing
from ....agents.llm.tools.tool import ToolError
from ....policies.gates.gate import Trait
from ....policies.gates.registry import has_trait
from ....policies.wording import counted
from ...runs import inputs
from ..conversation import UNFIXED, Proposal, Step
from ..runs import last_step
from .exchange import ChatTool, Exchange

_MOST_PROPOSALS = 8


def _offer(exchange: Exchange, proposal: Proposal) -> str:
    if proposal not in exchange.proposals:
        if len(exchange.proposals) == _MOST_PROPOSALS:
            raise ToolError(f"At most {_MOST_PROPOSALS} runs can be proposed at once. Say which are left for later.")
        exchange.proposals.append(proposal)
    number = exchange.proposals.index(proposal) + 1
    return f"Proposal {number}: {proposal.summary}\nIt has not started. The user will be asked, after your answer."


class ProposeRun(ChatTool):
    """Propose one run of a skill. Several proposals run in order, each on top of the one before."""

    name = "propose_run"
    effect = "writes"

    skill: str
    path: str = Field(default="", description="The target: one committed file or folder")
    request: str = Field(
        min_length=1,
        max_length=20_000,
        description="All that the run's agents are told, since they cannot see this conversation. The first line is "
        "a short title. For a bug, give the steps or code, what should happen and what does, and copy the user's "
        "example, values and traceback exactly. Add no expectation of your own.",
    )
    fix: bool = Field(default=False, description="For a skill that begins with a failing test: go on to the fix")
    by_model: bool = Field(
        default=False, description="Skip the automatic search for tests, because the request names the cases to test"
    )
    afresh: bool = Field(default=False, description="Start from the user's last commit, not this conversation's branch")

    def use(self, exchange: Exchange) -> str:
        skill = exchange.skills[self.skill]
        first = skill.rules.phases[0]
        inputs.parse_issue(self.request)  # raises if it has no words
        path, _, symbol = self.path.strip().partition("::")
        target = str(PurePosixPath(path)) if path else None
        if target and not exchange.chat.repository.files(exchange.commit, target):
            raise missing(exchange.workspace.root, target)
        if target is None and "target" in skill.rules.inputs:
            raise ToolError(f"{skill.name} needs a path. Give `.` only if the user means the whole repo.")
        if "app" in skill.rules.needs and exchange.chat.settings.app is None:
            raise ToolError(f"{skill.name} tests a running app, and no committed redfirst.toml has [app] to start one.")
        if self.by_model and "model" not in first.strategies:
            raise ToolError(f"No model writes the tests of {skill.name}. Leave by_model out.")
        red_first = has_trait(first.gates, Trait.RED) and len(skill.rules.phases) > 1
        summary = f"Use {skill.name}" + (f" on {target}" if target else "")
        if self.afresh:
            summary += ", starting from your last commit"
        if red_first:
            summary += ", and go on to change the source" if self.fix else ", and stop at the failing test"
        proposal = Proposal(
            act="work",
            summary=f"{summary}.",
            skill=skill.name,
            target=target,
            request=f"{self.request}\n\nThis is about `{symbol}`." if symbol else self.request,
            fix=self.fix or not has_trait(first.gates, Trait.RED),
            by_model=self.by_model,
            afresh=self.afresh,
            run_id=exchange.context.folder.id,
        )
        return _offer(exchange, proposal)


class ProposeFix(ChatTool):
    """Propose to fix what the last run reproduced. Its failing tests are frozen, and the source is made to pass."""

    name = "propose_fix"
    effect = "writes"

    def use(self, exchange: Exchange) -> str:
        last = _last(exchange, "fix")
        if last.outcome not in UNFIXED:
            raise ToolError(f"The last run ended `{last.outcome}`, with no failing test. Use propose_run with fix.")
        summary = f"Freeze the {counted(len(last.tests), 'failing test')} of run {last.run_id}, and fix the source."
        proposal = Proposal(act="fix", summary=summary, step=last.run_id, run_id=exchange.context.folder.id)
        return _offer(exchange, proposal)


class ProposeDrop(ChatTool):
    """Propose to take out one test that the last run added. The rest of its work is judged again."""

    name = "propose_drop"
    effect = "writes"

    test: str = Field(description="Its node id")

    def use(self, exchange: Exchange) -> str:
        last = _last(exchange, "drop")
        tests = list(dict.fromkeys(test.partition("[")[0] for test in last.tests))
        if self.test not in tests:
            raise ToolError(f"Only a test that the last run added can be dropped: {', '.join(tests) or 'none'}.")
        summary = f"Take {self.test} out of run {last.run_id}, and have the rest judged again."
        run_id = exchange.context.folder.id
        return _offer(exchange, Proposal(act="drop", summary=summary, test=self.test, step=last.run_id, run_id=run_id))


def _last(exchange: Exchange, verb: str) -> Step:
    if exchange.proposals:
        raise ToolError(f"To {verb} must be the first proposal, since any other changes which run is the last.")
    return last_step(exchange.chat, verb)[0]
