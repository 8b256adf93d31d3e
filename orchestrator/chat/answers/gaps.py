"""What the tests do not reach, and what they do not notice."""

from ....policies.events import Noted
from ....policies.wording import counted
from ...commands import mutate
from ...runs.context import Context
from ..context import ChatContext
from ..facts import reach, trees
from ..intent import Intent
from ..names import Place
from ..query import run_query
from ..result import ChatResult, answered
from .lists import MOST_LINES, cut, in_a_line, more, not_counted

_MOST_FILES = 15


def untested(chat: ChatContext, intent: Intent) -> ChatResult:
    place = intent.place or Place(".")
    subject = "the repo's code" if place.path == "." else str(place)

    def find(context: Context) -> ChatResult:
        tree = trees.current(context, chat)
        found = reach.untested(tree, place.path, place.symbol)
        context.log.append(Noted(text=f"Not reached: {' '.join(gap.spot for gap in found.gaps) or 'nothing'}"))
        reason = f"On {tree.name}, {_extent(found, subject)}"
        if found.files and not place.path.endswith(".py"):
            lines = cut([_file(file) for file in found.files], _MOST_FILES)
            reason += f" The most is missed in {found.files[0].path}; say `write tests for {found.files[0].path}`."
        else:
            lines = cut([_gap(gap) for gap in found.gaps])
            reason += " Say `write tests for it` to cover the rest." if found.gaps else ""
        return answered(reason, *lines, *not_counted(found.failing))

    chat.say(f"I will measure what the tests reach in {subject}.")
    return run_query(chat, intent.text, find, trees.PACKAGES)


def _extent(found: reach.Untested, subject: str) -> str:
    statements = counted(found.statements, "statement")
    if not found.statements:
        return f"{subject} has no statements to test."
    if found.missed_statements == found.statements:
        return f"no passing test runs any of {subject}, which has {statements}."
    if found.missed_statements:
        told = f"the tests run {found.statements - found.missed_statements} of the {statements} in {subject}."
    else:
        told = f"the tests run every statement in {subject}."
    if found.missed_branches:
        return f"{told} They take {found.branches - found.missed_branches} of its {found.branches} branches."
    return f"{told} They take every branch." if found.branches else told


def _file(file: reach.FileGaps) -> str:
    told = f"{file.path}: {file.missed} of {counted(file.statements, 'statement')} not run."
    return f"{told} No test calls {in_a_line(file.functions_never_run)}." if file.functions_never_run else told


def _gap(gap: reach.Gap) -> str:
    return f"{gap.spot}  {gap.source}  (this way out is never taken)" if gap.is_branch else f"{gap.spot}  {gap.source}"


def mutants(chat: ChatContext, intent: Intent) -> ChatResult:
    place = intent.place or Place(".")
    tip = chat.tip
    where = chat.conversation.steps[-1].branch if tip else "your working tree"
    chat.say(f"I will plant faults in {place.path}, on {where}, and list those that no test notices.")
    found = mutate.mutate(
        chat.repository.path,
        target=place.path,
        head=tip,
        command="chat",
        budget=chat.settings.search_seconds,
        flags=chat.flags,
        listener=chat.listener,
    )
    survivors = sorted(found.survivors, key=lambda each: (each.function != place.symbol, each.status != "survived"))
    lines: list[str] = []
    for survivor in survivors[: MOST_LINES // 2]:
        lines.append(f"{survivor.status} {survivor.path}:{survivor.line}")
        lines += [f"  {line}" for line in survivor.diff.split("\n")]
    return ChatResult(
        outcome="error" if found.exit_code else "answered",
        details=(*lines, *more(len(survivors) - MOST_LINES // 2)),
        **found.model_dump(include={"run_id", "reason", "audit", "audit_head", "usage", "notes", "exit_code"}),
    )
