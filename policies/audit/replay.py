"""Puts each record's facts to the policy again, and compares the answers."""

from pydantic import TypeAdapter, ValidationError

from ..approvals import judge_approval
from ..budget import Budget, Usage
from ..chat import AGENT, ChatCall, judge_call
from ..engine import judge
from ..events import Answered, ApprovalRefused, Decided, Event, Started, ToolCalled, Transition
from ..evidence import Evidence
from ..facts import Fact
from ..findings import Decision
from ..gates.registry import revisions_of
from ..hook import Edit, judge_edit
from ..text import explain
from ..transitions import REVISION, Move, may_move
from ..wording import counted
from .records import Record, canonical
from .secrets import REDACTED

_EDIT = TypeAdapter(Edit)
_MOST_NAMED = 10


class _Spending(Fact):
    budget: Budget
    usage: Usage


class Replay:
    """A watcher that counts the answers given again, and keeps the first that is not."""

    def __init__(self, release: str) -> None:
        self.agreed = 0
        self.not_replayed: list[int] = []  # records
        self._revised: set[str] = set()
        self._redacted: list[int] = []  # those of them that differ, and lack a secret that a rule may have compared
        self.first_difference: tuple[int, str] | None = None
        self._release = self._written_by = release
        self._over_mcp = False

    def __call__(self, record: Record, event: Event) -> None:
        if isinstance(event, Started):
            self._written_by = event.redfirst
            self._over_mcp = event.over_mcp
        if isinstance(event, ApprovalRefused):
            self._count(record, _of_approval(event.answer, event.rule, over_mcp=self._over_mcp))
        if isinstance(event, Answered) and event.approved and event.known and self._over_mcp:
            self._count(record, _of_approval(event, None, over_mcp=True))
        if not isinstance(event, Decided | Transition | ToolCalled):
            return
        if isinstance(event, ToolCalled) and event.facts is None:  # only the hook's and chat's have facts
            return
        if revised := _revised_rules(event):
            self.not_replayed.append(record.seq)
            self._revised.update(revised)
            return
        difference = _difference(event)
        if difference and REDACTED.encode() in canonical(event.facts):
            self.not_replayed.append(record.seq)
            self._redacted.append(record.seq)
        else:
            self._count(record, difference)

    def _count(self, record: Record, difference: str | None) -> None:
        if difference is None:
            self.agreed += 1
        elif self.first_difference is None:
            told = f"Record {record.seq} does not replay: {difference}.{self._releases()}"
            self.first_difference = record.seq, told

    @property
    def unchecked(self) -> list[str]:
        """A forger could claim either cause too, so these records are named, and never counted as agreeing."""
        notes: list[str] = []
        if revised := [seq for seq in self.not_replayed if seq not in self._redacted]:
            notes.append(
                f"{_not_replayed(revised)}: the log names another revision of "
                f"{', '.join(sorted(self._revised))}. It was written by redfirst {self._written_by}."
            )
        if self._redacted:
            cause = "a secret was removed from the facts, and what is left gives another answer"
            notes.append(f"{_not_replayed(self._redacted)}: {cause}.")
        return notes

    def _releases(self) -> str:
        """Another release explains a difference, but cannot excuse it."""
        told = f" The log was written by redfirst {self._written_by}"
        if self._written_by == self._release:
            told += ", as this is."
        else:
            told += f", and this is {self._release}, whose rules may differ: replay it with that release."
        return told


def _not_replayed(records: list[int]) -> str:
    named = ", ".join(map(str, records[:_MOST_NAMED]))
    if len(records) > _MOST_NAMED:
        named += " and more"
    return f"{counted(len(records), 'answer was', 'answers were')} not replayed (record {named})"


def _revised_rules(event: Decided | Transition | ToolCalled) -> list[str]:
    """No old rule is kept, and today's may not even be able to read such a record's facts."""
    if isinstance(event, Transition) and event.revision != REVISION:
        return ["the order of steps"]
    if isinstance(event, Decided):
        today = revisions_of(event.gates)
        return [name for name in today if event.revisions.get(name, 1) != today[name]]
    return []


def _difference(event: Decided | Transition | ToolCalled) -> str | None:
    try:
        if isinstance(event, Transition):
            return _of_move(event)
        if isinstance(event, ToolCalled):
            return _of_call(event) if event.agent == AGENT else _of_edit(event)
        return _of_decision(event)
    except ValidationError as error:
        return f"its facts cannot be read ({explain(error)})"


def _of_move(event: Transition) -> str | None:
    move = Move.model_validate(event.facts)
    if (move.source, move.target) != (event.source, event.target):
        return "its facts are those of another step"
    return _of_answer(event, may_move(move))


def _of_edit(event: ToolCalled) -> str | None:
    edit = _EDIT.validate_python(event.facts)
    if not isinstance(event.arguments, dict) or event.arguments.get("path") != edit.path:
        return "its facts are those of another file"
    refusal = judge_edit(edit)
    return _of_rule(event.refused_by, refusal.rule if refusal else None)


def _of_call(event: ToolCalled) -> str | None:
    call = ChatCall.model_validate(event.facts)
    given = event.arguments if isinstance(event.arguments, dict) else {}
    if call.tool != event.tool or any(given.get(name) != value for name, value in call.subjects.items()):
        return "its facts are those of another call"
    refusal = judge_call(call)
    return _of_rule(event.refused_by, refusal.rule if refusal else None)


def _of_approval(answer: Answered, refused_by: str | None, *, over_mcp: bool) -> str | None:
    refusal = judge_approval(answer.known, over_mcp=over_mcp)
    return _of_rule(refused_by, refusal.rule if refusal else None)


def _of_rule(recorded: str | None, again: str | None) -> str | None:
    if recorded == again:
        return None
    return f"it says {_rule_in_words(recorded)}, but its facts are {_rule_in_words(again)}"


def _rule_in_words(refused_by: str | None) -> str:
    return "allowed" if refused_by is None else f"refused ({refused_by})"


def _of_decision(event: Decided) -> str | None:
    if not event.gates and event.rules == ("budget",):
        _Spending.model_validate(event.facts)  # the size of the refused call is not among them
        return "it allows work in the budget's name, and a budget can only refuse" if event.allowed else None
    evidence = Evidence.model_validate(event.facts)
    if evidence.tree != event.tree:
        return "its facts are those of another tree"
    again = judge(event.gates, evidence)
    # Ids and messages are made from text that may have been redacted since.
    then = {(finding.rule, finding.severity, finding.waived, finding.review) for finding in event.findings}
    now = {(finding.rule, finding.severity, finding.waived, finding.review) for finding in again.findings}
    rules = ", ".join(sorted({rule for rule, *_ in then ^ now}))
    return _of_answer(event, again) or (f"the policy has other findings for {rules}" if rules else None)


def _of_answer(event: Decided | Transition, again: Decision) -> str | None:
    if event.allowed == again.allowed and set(event.rules) == set(again.rules):
        return None
    return f"it says {_in_words(event)}, but its facts are {_in_words(again)}"


def _in_words(answer: Decided | Transition | Decision) -> str:
    return f"{'allowed' if answer.allowed else 'refused'} ({', '.join(answer.rules)})"
