"""Everything that the audit log can record."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue

from .approvals import Actor, Known, who
from .budget import Usage
from .evidence import Evidence
from .facts import Fact, SuiteRun
from .findings import Decision, Finding, Verdict
from .gates.registry import revisions_of


class Started(Fact):
    kind: Literal["started"] = "started"
    run_id: str
    command: str
    redfirst: str
    repo: str
    base: str
    sandbox: str
    model: str | None = None
    inputs: dict[str, JsonValue] = {}
    started_by: Actor | None = None  # None in the log of an earlier release

    @property
    def over_mcp(self) -> bool:
        return self.command.partition(" ")[0] == "mcp"


class SkillChosen(Fact):
    kind: Literal["skill"] = "skill"
    name: str
    origin: str
    hash: str
    why: str


class Transition(Fact):
    """A step of the graph, with the policy's answer and the facts behind it."""

    kind: Literal["transition"] = "transition"
    source: str
    target: str
    phase: str | None = None
    allowed: bool
    rules: tuple[str, ...]
    reason: str = ""
    revision: int = 1  # of the rules in `transitions`
    facts: JsonValue


class Acted(Fact):
    """What an agent says that it did. Never evidence."""

    kind: Literal["action"] = "action"
    agent: str
    action: Literal["planned", "proposed", "gave-up", "disputed", "approved", "sent-back"]
    phase: str | None = None
    strategy: str | None = None
    summary: str = ""
    detail: dict[str, JsonValue] = {}


class ModelCalled(Fact):
    kind: Literal["model-call"] = "model-call"
    agent: str
    model: str
    settings: dict[str, JsonValue]
    input_tokens: int
    output_tokens: int
    dollars: float | None  # None when the price table lacks the model
    seconds: float
    request: JsonValue  # the messages added since this conversation's last call
    response: JsonValue
    error: str | None = None


class ToolCalled(Fact):
    kind: Literal["tool-call"] = "tool-call"
    agent: str
    tool: str
    arguments: JsonValue
    result: str
    refused_by: str | None = None  # the rule, when the tool refused
    facts: JsonValue = None  # of a call that the hook or chat put to the policy


class TestsRan(Fact):
    kind: Literal["test-run"] = "test-run"
    purpose: str
    summary: str
    run: SuiteRun


class ScriptRan(Fact):
    kind: Literal["script-run"] = "script-run"
    purpose: str
    tree: str
    code: str
    exit_code: int
    output: str
    seconds: float


class Decided(Fact):
    """The gates' judgement of one tree, with the facts that produced it."""

    kind: Literal["decision"] = "decision"
    phase: str | None = None
    agent: str | None = None
    gates: tuple[str, ...]
    revisions: dict[str, int] = {}  # by gate; one that is not listed was at revision 1
    tree: str
    allowed: bool
    rules: tuple[str, ...]  # those that held, or those that refused
    reason: str = ""
    findings: tuple[Finding, ...] = ()
    facts: JsonValue = None

    @classmethod
    def of(cls, gates: tuple[str, ...], evidence: Evidence, decision: Decision, phase: str, agent: str) -> Self:
        return cls(
            phase=phase,
            agent=agent,
            gates=gates,
            revisions=revisions_of(gates),
            tree=evidence.tree,
            allowed=decision.allowed,
            rules=decision.rules,
            reason=decision.reason,
            findings=decision.findings,
            facts=evidence.model_dump(mode="json"),
        )

    @property
    def verdict(self) -> Verdict:
        return Decision(allowed=self.allowed, rules=self.rules, findings=self.findings).verdict


class Answered(Fact):
    """An answer to something that the policy will not decide alone."""

    kind: Literal["approval"] = "approval"
    approved: bool
    subject: str
    by: str  # only claimed
    known: Known | None = None  # None in the log of an earlier release
    reason: str = ""
    finding: str | None = None  # its id, when the answer is about waiving one

    @property
    def who(self) -> str:
        return who(self.known, self.by)


class ApprovalRefused(Fact):
    """An approval that the policy did not take. The run goes on waiting."""

    kind: Literal["approval-refused"] = "approval-refused"
    answer: Answered
    rule: str
    reason: str
    remedy: str


class Delivered(Fact):
    kind: Literal["delivery"] = "delivery"
    branch: str
    commits: tuple[str, ...]


class Requested(Fact):
    """The branch was pushed, and a pull or merge request stands for it."""

    kind: Literal["pull-request"] = "pull-request"
    url: str
    branch: str
    commit: str


class Resumed(Fact):
    """The run had been cut off. Its unfinished step runs again, and records only what is new."""

    kind: Literal["resumed"] = "resumed"
    step: str
    redfirst: str
    sandbox: str
    changed: tuple[str, ...] = ()  # settings, as NAME=VALUE
    dropped_bytes: int = 0  # of a record that was only partly written
    resumed_by: Actor | None = None  # None when a worker took the run over, and in the log of an earlier release


class Suspected(Fact):
    """Behaviour that seems to be a bug, with a test that was seen to fail on it."""

    kind: Literal["suspicion"] = "suspicion"
    title: str
    why: str
    test: str
    failure: str


class Noted(Fact):
    kind: Literal["note"] = "note"
    text: str


class Sealed(Fact):
    kind: Literal["seal"] = "seal"
    outcome: str
    reason: str
    usage: Usage
    final: bool = True  # False when the run is paused or was cut off, and may go on
    cancelled_by: Actor | None = None


Event = Annotated[
    Started
    | SkillChosen
    | Transition
    | Acted
    | ModelCalled
    | ToolCalled
    | TestsRan
    | ScriptRan
    | Decided
    | Answered
    | ApprovalRefused
    | Delivered
    | Requested
    | Resumed
    | Suspected
    | Noted
    | Sealed,
    Field(discriminator="kind"),
]
Recorder = Callable[[Event], object]
