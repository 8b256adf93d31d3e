"""Answers questions from evidence: a run's log, or a measurement made now. No model words an answer."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...agents.executor.coverage import coverage_of
from ...agents.executor.executor import tally
from ...agents.executor.strength import Spot, branches
from ...agents.executor.suite_faults import SuiteCannotRun
from ...agents.executor.targets import target_files
from ...policies.audit.reader import event_of, records
from ...policies.causes import why_nothing_runs
from ...policies.errors import BadInput, DependencyFailed
from ...policies.events import Acted, Decided, Noted, Sealed, ToolCalled, Transition
from ...policies.facts import Failure
from ...policies.wording import counted
from ..commands import check as checking
from ..commands import mutate
from ..reports.timeline import tell
from ..runs.context import Context
from ..runs.store import RunFolder
from ..runs.working_tree import copy_working_tree, is_bare
from .context import ChatContext
from .names import Place
from .parser import Intent
from .query import run_query
from .result import ChatResult, answered

_MOST_SHOWN = 40
_MOST_FAILURES = 5


def coverage(chat: ChatContext, intent: Intent) -> ChatResult:
    place = intent.place or Place(".")

    def find(context: Context) -> ChatResult:
        tree, where = _copy_tree(context, chat)
        project = context.project_for(tree)
        found = coverage_of(project, tree, target_files(project, place.path, tree))
        if not found.complete:
            raise DependencyFailed("The tests did not finish.", "Name a smaller target, or raise `suite_seconds`.")
        # The symbols' lines are those of the commit.
        changes = project.workspace.changes(project.workspace.base_tree, tree)
        moved = any(change.path == place.path for change in changes)
        symbols = project.codebase.symbols(place.path) if place.symbol and not moved else []
        span = next((range(x.line, x.end_line + 1) for x in symbols if x.qualname == place.symbol), None)
        possible = {spot for spot in found.possible if span is None or spot.line in span}
        missed = sorted(possible - found.covered, key=lambda spot: (spot.path, spot.line, spot.to or 0))
        reason = (
            f"In {place if span else place.path}, on {where}, no passing test reaches "
            f"{len(missed) - branches(missed)} of {len(possible) - branches(possible)} statements "
            f"and {branches(missed)} of {branches(possible)} branches."
        )
        dead = {(spot.path, spot.line) for spot in missed if spot.to is None}
        shown = [spot for spot in missed if spot.to is None or not dead & {spot[:2], (spot.path, spot.to)}]
        context.log.append(Noted(text=f"Not reached: {' '.join(map(str, missed)) or 'nothing'}"))
        lines = [_spot(spot, project.workspace.read(tree, spot.path) or b"") for spot in shown[:_MOST_SHOWN]]
        failing = [f"{name} fails, and counts for nothing." for name in found.failing[:_MOST_FAILURES]]
        return answered(reason, *lines, *_more(len(shown) - _MOST_SHOWN), *failing)

    chat.say(f"I will measure what the tests reach in {place}.")
    return run_query(chat, intent.text, find, ["coverage"])


def _copy_tree(context: Context, chat: ChatContext) -> tuple[str, str]:
    """The tree to measure, and what to call it: the conversation's branch, else the checkout as it is."""
    tip = chat.tip
    base = tip or chat.repository.resolve()
    workspace = context.copy_repo(base)
    if tip:
        return workspace.base_tree, chat.conversation.steps[-1].branch
    if is_bare(chat.repository):
        return workspace.base_tree, "the last commit"
    return copy_working_tree(chat.repository, workspace, base, context.settings), "your working tree"


def _spot(spot: Spot, source: bytes) -> str:
    line = b"".join(source.splitlines()[spot.line - 1 : spot.line]).decode(errors="replace").strip()
    if spot.to is None:
        return f"{spot}  {line[:100]}"
    return f"{spot}  {line[:100]}  (this way out is never taken)"


def _more(count: int) -> list[str]:
    return [f"And {count} more; the log has them."] if count > 0 else []


def failure(chat: ChatContext, intent: Intent) -> ChatResult:
    place = intent.place
    tests = [f"{place.path}::{place.symbol.replace('.', '::')}".rstrip(":")] if place else []
    if not tests and chat.tip and re.search(r"\b(?:it|this|that|these|those|they)\b", intent.text, re.I):
        tests = list(chat.conversation.steps[-1].tests)

    def find(context: Context) -> ChatResult:
        tree, where = _copy_tree(context, chat)
        run = context.project_for(tree).executor.run_tests(tree, tests, purpose="to answer a question")
        if not tests and (cause := why_nothing_runs(run)):
            raise SuiteCannotRun(cause)
        failed = [(result.id, result.failure) for result in run.results if result.status in ("failed", "error")]
        failed += run.collection_errors.items()
        lines = [line for name, why in failed[:_MOST_FAILURES] for line in _explained(name, why)]
        reason = f"Run once on {where}: {tally(run)}."
        if not failed and run.results and not run.unreported:
            reason += " Nothing failed this time; if it does at other times, ask me to fix the flaky test."
        return answered(reason, *lines, *_more(len(failed) - _MOST_FAILURES))

    chat.say(f"I will run {', '.join(tests[:3]) or 'the suite'} and show what fails.")
    return run_query(chat, intent.text, find)


def _explained(name: str, why: Failure | None) -> Iterable[str]:
    yield name
    if why is None:
        return
    first = why.message.strip().partition("\n")[0]
    yield f"  {why.type or why.kind}: {first[:300]}".rstrip(": ")
    if why.compared:
        yield f"  It compares {why.compared.left[:200]} {why.compared.operator} {why.compared.right[:200]}"
    yield from (f"  after {cause[:200]}" for cause in why.causes[:3])
    ours = [frame for frame in why.frames if frame.origin != "outside"][-4:]
    yield from (f"  at {frame.path}:{frame.line} in {frame.function}" for frame in ours)


def refusal(chat: ChatContext, intent: Intent) -> ChatResult:
    if chat.conversation.last_run is None:
        return answered("Nothing has run in this conversation, so nothing was refused.")
    log = RunFolder.find(chat.conversation.last_run).audit

    def find(context: Context) -> ChatResult:
        found, ending = _refusals(log)
        lines = [line for each in found[-_MOST_FAILURES:] for line in each]
        count = counted(len(found), "refusal or give-up", "refusals or give-ups") if found else "no refusal"
        return answered(f"The log of run {chat.conversation.last_run} has {count}. {ending}".strip(), *lines)

    return run_query(chat, intent.text, find)


def _refusals(log: Path) -> tuple[list[list[str]], str]:
    found: list[list[str]] = []
    ending = ""
    for record in records(log):
        if record.kind not in ("decision", "transition", "tool-call", "action", "seal"):
            continue
        match event := event_of(log, record):
            case Decided(allowed=False):
                lines = [f"Record {record.seq}: the policy refused {event.phase or event.agent}."]
                for each in [finding for finding in event.findings if finding.blocks][:_MOST_FAILURES]:
                    lines.append(f"  [{each.rule}] {each.message}")
                    if each.remedy.strip():
                        lines.append(f"  {each.remedy}")
                    lines += [f"    {line}" for line in each.evidence.splitlines()[-6:]]
                found.append(lines)
            case Transition(allowed=False) | ToolCalled(refused_by=str()) | Acted(action="gave-up" | "sent-back"):
                line = tell(event)
                found.append([f"Record {record.seq}: {line.actor} {line.text}"])
            case Sealed():
                ending = f"It ended `{event.outcome}`."
            case _:
                pass
    return found, ending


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
    for survivor in survivors[: _MOST_SHOWN // 2]:
        lines.append(f"{survivor.status} {survivor.path}:{survivor.line}")
        lines += [f"  {line}" for line in survivor.diff.split("\n")]
    return ChatResult(
        outcome="error" if found.exit_code else "answered",
        details=(*lines, *_more(len(survivors) - _MOST_SHOWN // 2)),
        **found.model_dump(include={"run_id", "reason", "audit", "audit_head", "usage", "notes", "exit_code"}),
    )


def check(chat: ChatContext, intent: Intent) -> ChatResult:
    named = re.search(r"(?:^|\b(?:against|since|versus|vs|compared (?:to|with)) )([\w./~^@-]*\w)\W*$", intent.text)
    base = named[1] if named else "HEAD"
    chat.say(f"I will check your working tree against {base}.")
    try:
        found = checking.check(
            chat.repository.path, base=base, flags=chat.flags, listener=chat.listener, command="chat"
        )
    except BadInput as error:
        raise BadInput(error.cause, "Name the branch that the change is meant for, as in `/check main`.") from error
    keys = {"run_id", "findings", "review_id", "edits", "tests", "audit", "audit_head", "usage", "notes", "exit_code"}
    chat.conversation.last_run = found.run_id
    reason = f"The verdict is `{found.verdict}`. {found.reason}"
    if found.verdict == "review":
        reason += f" If it is all meant, run `redfirst check . --base {base} --allow {found.review_id} --reason WHY`."
    return ChatResult(
        outcome="error" if found.verdict == "error" else "answered",
        reason=reason,
        **found.model_dump(include=keys),
    )
