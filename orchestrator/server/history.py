"""One run as its log tells it, for the page and the API."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from ...policies import events
from ...policies.audit.answers import Approval
from ...policies.audit.reader import event_of, records
from ...policies.audit.records import Record
from ...policies.audit.verify import Verification
from ...policies.budget import Usage
from ...policies.errors import BadInput, RedfirstError
from ...policies.facts import Fact
from ...policies.findings import Finding
from ...policies.gates.accounts import Account
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ..commands.audit.verify import examine
from ..reports.approvals import sentences
from ..reports.timeline import Tone, tell
from ..runs import ages
from ..runs.store import RunFolder
from ..runs.summaries import awaits_client
from .stores import ACTIVE, Run

_MOST_OUTPUTS = 10
_LONGEST_ENTRY = 400


class Entry(Fact):
    seq: int
    time: str
    kind: str
    actor: str
    text: str
    tone: Tone
    rules: tuple[str, ...] = ()

    @classmethod
    def of(cls, record: Record, event: events.Event) -> Self:
        line = tell(event)
        rules = event.rules if isinstance(event, events.Decided | events.Transition) else ()
        text = _shortened(line.text)
        return cls(
            seq=record.seq, time=record.time, kind=record.kind, actor=line.actor, text=text, tone=line.tone, rules=rules
        )


class Ending(BaseModel):
    """What the results of all commands have in common, or can do without."""

    tests: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    oracle: str | None = None
    artifacts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    review_id: str | None = None
    edits: tuple[Account, ...] = ()
    audit_head: str | None = None
    next_command: str | None = None

    @property
    def awaits_client(self) -> bool:
        return awaits_client(self.next_command)


@dataclass
class Attempt:
    """A piece of work, what was run on it, and what was decided."""

    seq: int
    phase: str
    proposal: events.Acted | None = None
    tests: dict[str, events.TestsRan] = field(default_factory=dict[str, events.TestsRan])  # the first for each purpose
    decisions: list[tuple[int, events.Decided]] = field(default_factory=list[tuple[int, events.Decided]])
    answers: list[Approval] = field(default_factory=list[Approval])
    review: events.Acted | None = None

    @property
    def diff(self) -> str:
        return str(self.proposal.detail.get("diff") or "") if self.proposal else ""

    @property
    def verdict(self) -> str:
        if self.review and self.review.action == "sent-back":
            return "sent back"
        if not self.decisions:
            return "on trial"
        _, last = self.decisions[-1]
        if last.verdict == "review":
            return "needs review"
        return "allowed" if last.allowed else "refused"

    @property
    def is_red(self) -> bool:
        return any(has_trait(decision.gates, Trait.RED) for _, decision in self.decisions)


@dataclass
class History:
    run: Run
    started: events.Started | None = None
    entries: list[Entry] = field(default_factory=list[Entry])
    lines: list[Entry] = field(default_factory=list[Entry])  # for the page: one for each answer, not each finding
    attempts: list[Attempt] = field(default_factory=list[Attempt])
    moves: list[events.Transition] = field(default_factory=list[events.Transition])
    approvals: list[Approval] = field(default_factory=list[Approval])
    ending: Ending = field(default_factory=Ending)
    verification: Verification | None = None  # None while the log is being written
    damage: str | None = None
    _spent: dict[str, float] = field(default_factory=dict[str, float])
    _sealed: Usage = field(default_factory=Usage)
    _since: str = ""
    _answer: list[Approval] = field(default_factory=list[Approval])  # the last line's records

    @classmethod
    def read(cls, run: Run, folder: RunFolder, *, verify: bool = True) -> Self:
        history = cls(run)
        active = run.status in ACTIVE
        if not folder.audit.exists():
            return history
        try:
            for record in records(folder.audit):
                history._see(record, event_of(folder.audit, record))
        except BadInput as error:
            history.damage = None if active and _may_be_torn(folder.audit, len(history.entries)) else error.cause
        if not active:
            with suppress(BadInput):
                history.ending = folder.load("result", Ending)
        if verify and not active:
            history.verification = _verified(folder.audit)
        return history

    @property
    def issue(self) -> str:
        inputs = self.started.inputs if self.started else {}
        return str(inputs.get("issue") or inputs.get("question") or "")

    @property
    def unattended(self) -> list[Approval]:
        return [each for each in self.approvals if each.presence == "unattended"]

    @property
    def has_graph(self) -> bool:
        """A check or a question has no agents to route."""
        return bool(self.moves) or self.started is None or "fix" in self.started.inputs

    @property
    def node(self) -> str | None:
        if self.moves:
            return next((move.target for move in reversed(self.moves) if move.allowed), None)
        return "intake" if self.started and self.has_graph else None

    @property
    def usage(self) -> Usage:
        """The last seal's, and what has been recorded since."""
        first = ages.moment(self._since)
        last = ages.moment(self.entries[-1].time if self.entries else "")
        since = {**self._spent, "seconds": (last - first).total_seconds() if first and last else 0}
        return Usage(**{name: value + since.get(name, 0) for name, value in self._sealed.model_dump().items()})

    def decision_at(self, seq: int) -> tuple[Attempt, events.Decided] | tuple[None, None]:
        """With the work that it judged."""
        for attempt in self.attempts:
            if decision := dict(attempt.decisions).get(seq):
                return attempt, decision
        return None, None

    def _see(self, record: Record, event: events.Event) -> None:
        self.entries.append(Entry.of(record, event))
        self._add_line(self.entries[-1], event)
        self._since = self._since or record.time
        last = self.attempts[-1] if self.attempts else None
        match event:
            case events.Started():
                self.started = self.started or event
            case events.Transition():
                self.moves.append(event)
            case events.Acted(action="proposed"):
                self.attempts.append(Attempt(record.seq, event.phase or event.agent, event))
            case events.Acted(agent="reviewer") if last:
                last.review = event
            case events.Answered():
                self.approvals.append(Approval.of(event))
                if last:
                    last.answers.append(self.approvals[-1])
            case events.TestsRan():
                self._spend(test_runs=1)
                if last is None and not self.has_graph:
                    self.attempts.append(last := Attempt(record.seq, "tests"))
                if last and not last.decisions and len(last.tests) < _MOST_OUTPUTS:
                    last.tests.setdefault(event.purpose, event)
            case events.Decided():
                judged = last and last.decisions and last.decisions[-1][1].tree != event.tree
                if last is None or judged or (last.proposal and not event.tree):
                    self.attempts.append(last := Attempt(record.seq, ""))
                last.phase = event.phase or last.phase or event.agent or "policy"
                last.decisions.append((record.seq, event))
            case events.ModelCalled():
                self._spend(model_calls=1, input_tokens=event.input_tokens, output_tokens=event.output_tokens)
                self._spend(dollars=event.dollars or 0, unpriced_calls=event.dollars is None)
            case events.Sealed():
                self._sealed, self._spent, self._since = event.usage, {}, ""
            case _:
                pass

    def _add_line(self, entry: Entry, event: events.Event) -> None:
        given = [Approval.of(event)] if isinstance(event, events.Answered) else []
        if given and self._answer and len(told := sentences([*self._answer, *given])) == 1:
            self._answer += given
            self.lines[-1] = self.lines[-1].model_copy(update={"text": _shortened(told[0])})
        else:
            self._answer = given
            self.lines.append(entry)

    def _spend(self, **amounts: float) -> None:
        self._spent |= {name: self._spent.get(name, 0) + amount for name, amount in amounts.items()}


def _shortened(text: str) -> str:
    text = " ".join(text.split()).encode(errors="replace").decode()
    return f"{text[:_LONGEST_ENTRY]}…" if len(text) > _LONGEST_ENTRY else text


def _may_be_torn(log: Path, intact: int) -> bool:
    """The last line of a live log can be read while it is half written."""
    return log.read_bytes().count(b"\n") <= intact + 1


def _verified(log: Path) -> Verification:
    try:
        return examine(log)[0]
    except RedfirstError as error:
        return Verification(ok=False, records=0, head=None).failing("chain", error.cause)
