"""Counts what the policy allowed and refused, over many runs."""

from collections import Counter, defaultdict
from typing import Literal, get_args

from pydantic import BaseModel, computed_field

from ..approvals import Known, Presence, presence_of
from ..events import Acted, Answered, ApprovalRefused, Decided, Event, ModelCalled, ToolCalled, Transition
from ..facts import Fact
from ..findings import Finding, review_id
from ..gates.accounts import Account, Accounts
from .answers import RunApproval
from .outline import Outline
from .reader import Damaged
from .records import Record
from .steps import Step, StepKind, reasons_of, shortened

Grouping = Literal["skill", "agent", "model", "rule", "command"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
NONE = "(none)"
_MOST = 1e15  # no real count or price comes near; sums of more would overflow


class Figures(BaseModel):
    runs: int = 0
    allowed: int = 0  # steps: decisions on work, and moves of the graph
    refused: int = 0
    proposals: int = 0  # the steps that put work before the gates
    accepted: int = 0
    tool_refusals: int = 0
    sent_back: int = 0
    waivers: int = 0
    unattended_approvals: int = 0
    unrecorded_approvals: int = 0  # of earlier releases, which kept only a name
    give_ups: int = 0
    model_calls: int = 0
    tokens: int = 0
    dollars: float = 0.0
    unpriced_calls: int = 0
    outcomes: dict[str, int] = {}

    @computed_field
    @property
    def adherence(self) -> float | None:
        """Moves are nearly always allowed, and would drown the share that says something of an agent."""
        return self.accepted / self.proposals if self.proposals else None

    def add(self, **amounts: float) -> None:
        for name, amount in amounts.items():
            setattr(self, name, round(getattr(self, name) + amount, 9))

    def add_run(self, run: "Figures", outcome: str) -> None:
        self.add(runs=1, **run.model_dump(exclude={"runs", "outcomes", "adherence"}))
        self.outcomes[outcome] = self.outcomes.get(outcome, 0) + 1


class Waiver(Fact):
    run_id: str
    record: int  # of the approval, or else of the decision
    finding: str
    rule: str
    path: str
    presence: Presence
    known: Known | None
    by: str | None  # only claimed; None when no approval in the log accounts for it
    who: str  # the three above, in words
    reason: str
    edit: Account | None = None  # that the finding is about


class RunTally:
    """A watcher that counts one run. Its figures join the rest only once the whole log has proved intact."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.total = Figures()
        self.agents = defaultdict[str, Figures](Figures)
        self.rules = defaultdict[str, Figures](Figures)
        self.steps: list[Step] = []  # one for each refusal, waiver and give-up that is counted
        self._strategies: dict[str, str | None] = {}  # of each agent's last work
        self._approvals: dict[str | None, tuple[Answered, int]] = {}  # by finding, with the record
        self._findings: dict[str, tuple[Finding, str, int]] = {}  # with the agent and the record
        self._reviews: dict[str, str] = {}  # the id of the list in which a finding was waived
        self._edits: dict[tuple[str, int | None, str], Account] = {}

    def __call__(self, record: Record, event: Event) -> None:
        self.outline(record, event)
        match event:
            case Decided():
                self._decision(event, record.seq)
            case Transition():
                self._count(event.source, event.rules, allowed=event.allowed, refused=not event.allowed)
                if not event.allowed:
                    self._mark(record.seq, "refused-step", event.source, event.rules, event.reason)
            case ToolCalled(refused_by=str(rule)):
                self._count(event.agent, (rule,), tool_refusals=1)
                self._mark(record.seq, "refused-tool", event.agent, (rule,), event.result)
            case Answered(approved=True, finding=None):  # a waiver is counted with its finding
                self._count_presence("approval", (), event.known)
            case Answered(approved=True):
                self._approvals[event.finding] = event, record.seq
            case ApprovalRefused():
                self._count("approval", (event.rule,), refused=1)
                self._mark(record.seq, "refused-step", "approval", (event.rule,), event.reason)
            case Acted():
                self._count(event.agent, (), give_ups=event.action == "gave-up", sent_back=event.action == "sent-back")
                if event.action == "proposed":
                    self._strategies[event.agent] = event.strategy
                if event.action == "gave-up":
                    self._mark(record.seq, "give-up", event.agent, (), event.summary, strategy=event.strategy)
            case ModelCalled():
                tokens = event.input_tokens + event.output_tokens
                dollars = event.dollars or 0.0
                if not (0 <= tokens < _MOST and 0 <= dollars < _MOST):
                    raise Damaged(record.seq, "has a cost that no model call can have")
                unpriced = event.dollars is None
                self._count(event.agent, (), model_calls=1, tokens=tokens, dollars=dollars, unpriced_calls=unpriced)
            case _:
                pass

    def settle_waivers(self, run_id: str) -> list[Waiver]:
        """One for each finding, however often it was judged. An approval of a finding that never arose is none."""
        waivers: list[Waiver] = []
        for name, (finding, agent, judged_at) in self._findings.items():
            answered = self._approvals.get(name) or self._approvals.get(self._reviews.get(name))
            approval, seq = answered or (None, judged_at)
            if approval or finding.waived:
                self._count(agent, (finding.rule,), waivers=1)
                self._mark(seq, "waiver", agent, (finding.rule,), finding.message)
                known = approval.known if approval else None
                self._count_presence(agent, (finding.rule,), known)
                waiver = Waiver(
                    run_id=run_id,
                    record=seq,
                    finding=name,
                    rule=finding.rule,
                    path=finding.path,
                    presence=presence_of(known),
                    known=known,
                    by=approval.by if approval else None,
                    who=approval.who if approval else "nobody on record",
                    reason=approval.reason if approval else "",
                    edit=self._edits.get((finding.path, finding.line, finding.digest)),
                )
                waivers.append(waiver)
        return waivers

    def _decision(self, event: Decided, seq: int) -> None:
        agent = event.agent or NONE
        allowed = event.allowed
        judged = bool(event.gates)
        self._count(
            agent, event.rules, allowed=allowed, refused=not allowed, proposals=judged, accepted=judged and allowed
        )
        if not allowed:
            reasons = reasons_of(event.findings)
            more = {
                "strategy": self._strategies.get(agent) if judged else None,
                "review": event.verdict == "review",
                "reasons": reasons,
            }
            reason = next(iter(reasons.values())) if len(reasons) == 1 else event.reason  # which names each rule
            self._mark(seq, "refused-step", agent, event.rules, reason, **more)
        review = review_id(event.findings)
        for finding in event.findings:
            if review and finding.review and finding.waived:
                self._reviews[finding.id] = review
            if finding.waived or finding.id not in self._findings:
                self._findings[finding.id] = finding, agent, seq
        if any(finding.digest for finding in event.findings):
            self._edits |= {(edit.path, edit.line, edit.digest): edit for edit in _edits_of(event)}

    def _mark(self, seq: int, kind: StepKind, agent: str, rules: tuple[str, ...], reason: str, **more: object) -> None:
        model = self.outline.started.model if self.outline.started else None
        told = {"record": seq, "kind": kind, "agent": agent, "model": model, "reason": shortened(reason)}
        self.steps.append(Step.model_validate({**told, "rules": tuple(dict.fromkeys(rules)), **more}))

    def _count_presence(self, agent: str, rules: tuple[str, ...], known: Known | None) -> None:
        unattended = presence_of(known) == "unattended"
        self._count(agent, rules, unattended_approvals=unattended, unrecorded_approvals=known is None)

    def _count(self, agent: str, rules: tuple[str, ...], **amounts: float) -> None:
        for figures in (self.total, self.agents[agent], *(self.rules[rule] for rule in set(rules))):
            figures.add(**amounts)


def _edits_of(event: Decided) -> tuple[Account, ...]:
    """A log of another release may hold none, or hold them in another form."""
    facts = event.facts if isinstance(event.facts, dict) else {}
    try:
        return Accounts.model_validate(facts.get("accounts")).edits
    except ValueError:
        return ()


class LeftOut(Fact):
    log: str
    problem: str


class Report(BaseModel):
    version: Literal[1] = 1
    filters: dict[str, str] = {}
    total: Figures = Figures()
    by: dict[Grouping, dict[str, Figures]] = {grouping: {} for grouping in GROUPINGS}
    days: dict[str, dict[str, int]] = {}  # outcomes, by the UTC day on which the run began
    waivers: list[Waiver] = []
    approvals: list[RunApproval] = []  # and rejections
    left_out: list[LeftOut] = []

    def add(self, tally: RunTally, day: str) -> None:
        started = tally.outline.started
        skill = tally.outline.skill
        seal = tally.outline.seal
        if started is None or seal is None:
            raise ValueError("only a whole run can be counted")
        self.waivers += tally.settle_waivers(started.run_id)
        self.approvals += [RunApproval.of(answer, run_id=started.run_id) for answer in tally.outline.answers]
        parts: dict[Grouping, dict[str, Figures]] = {
            "skill": {skill.name if skill else NONE: tally.total},
            "agent": tally.agents,
            "model": {started.model or NONE: tally.total},
            "rule": tally.rules,
            "command": {started.command: tally.total},
        }
        self.total.add_run(tally.total, seal.outcome)
        for grouping, rows in parts.items():
            for name, figures in rows.items():
                self.by[grouping].setdefault(name, Figures()).add_run(figures, seal.outcome)
        self.days[day] = dict(Counter(self.days.get(day, {})) + Counter([seal.outcome]))

    def sort(self) -> None:
        """What was refused most comes first."""
        self.days = dict(sorted(self.days.items()))
        for grouping, rows in self.by.items():
            order = sorted(rows, key=lambda x: (-rows[x].refused - rows[x].tool_refusals, -rows[x].proposals, x))
            self.by[grouping] = {name: rows[name] for name in order}
