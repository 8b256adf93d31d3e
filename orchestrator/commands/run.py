"""Drives the graph. Whatever happens, a run that has begun ends with a result, and can go on if it was cut off."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from pydantic import JsonValue

from ...agents.job import Draft, GiveUp, Issue
from ...agents.outside import Turn
from ...policies.approvals import Actor, Known, judge_approval
from ...policies.audit.log import drop_torn_line
from ...policies.errors import BadInput, RedfirstError, as_redfirst_error
from ...policies.events import Answered, ApprovalRefused, Requested, Resumed, Sealed
from .. import acting
from ..diagnostics import keep_traceback
from ..graph import delivery
from ..graph.machine import Machine
from ..graph.run_state import RunState
from ..graph.state import Reply
from ..hooked import refuse_agent
from ..reports.outcome import describe, resume_command
from ..runs import resume as recovery
from ..runs.clients import Client
from ..runs.context import Context, Listener
from ..runs.environments import Needs
from ..runs.intake import admit
from ..runs.lifecycle import attempt, cancel, record_start, save_result, seal
from ..runs.order import Order
from ..runs.results import RunResult
from ..runs.store import RunFolder
from ..runs.summaries import status_at_rest
from ..runs.waivers import NOTHING, Allowance, current_actor, person
from ..settings import Settings
from ..trackers.sites import Destination


@dataclass(frozen=True)
class Host:
    """What a worker brings to a run that travels between machines, and so is not in its order."""

    repo: str
    settings: Settings
    ask_leave: Callable[[], None]  # raises if the run is no longer this worker's


def start(
    repo: str | Path,
    *,
    issue: Issue | None,
    skill: str | None = None,
    target: str | None = None,
    fix: bool = True,
    patch: bytes | None = None,
    strategies: Sequence[str] = (),
    allow: Allowance = NOTHING,
    pr: bool = False,
    flags: Mapping[str, object],
    listener: Listener | None = None,
    command: str = "run",
    client: Client | None = None,
    base: str | None = None,
    why: str | None = None,
    draft: Draft | None = None,
    against: str | None = None,
    diff: str | None = None,
    at: Path | None = None,
) -> RunResult:
    admitted = admit(
        repo,
        issue=issue,
        skill=skill,
        target=target,
        fix=fix,
        patch=patch,
        strategies=strategies,
        allow=allow,
        pr=pr,
        flags=flags,
        listener=listener,
        command=command,
        client=client,
        base=base,
        why=why,
        draft=draft,
        against=against,
        diff=diff,
        at=at,
    )
    with admitted as (context, order):
        try:
            with Machine.open(context, order) as machine:
                return _drive(context, order, machine, lambda: _record_start(context, order))
        except KeyboardInterrupt:
            actor = acting.current().cancelled_by
            if actor is None or context.log.count:
                raise
            return _cancelled_at_once(context, order, actor)


def _cancelled_at_once(context: Context, order: Order, actor: Actor) -> RunResult:
    """The run exists, but its graph was still being loaded."""
    error = cancel(context, actor)
    _record_start(context, order)
    result = RunResult(
        skill=order.skills[0].name,
        outcome="error",
        reason=str(error),
        next_command=resume_command(order.run_id),
        exit_code=error.exit_code,
    )
    return seal(context, result, final=False)


def answer(
    run: str, *, approved: bool, known: Known, by: str | None, reason: str, listener: Listener | None = None
) -> RunResult:
    if approved:
        refuse_agent("approve a run")
    folder = RunFolder.find(run)
    with folder.lease():
        order = recovery.resumable_order(folder)
        if status_at_rest(folder) != "waiting":
            raise BadInput(f"Run {folder.id} is not waiting for an answer.", f"Try `{resume_command(folder.id)}`.")
        with _reopened(folder, order, listener) as (context, machine):
            if approved and machine.awaits_client:
                cause = f"Run {folder.id} is waiting for {order.client}, not for your approval."
                raise BadInput(cause, f"Let it go on, or end the run with `redfirst reject {folder.id}`.")
            if approved:
                _check_destination(order)
            by = by or person(context.repository)
            said = Answered(approved=approved, subject="", by=by, known=known, reason=reason)
            result = _drive(context, order, machine, lambda: _keep_answer(context, machine, said))
            refused = _refusal(order, said)
            if refused and result.outcome != "error":
                raise BadInput(f"Run {folder.id} still waits. {refused.reason}", refused.remedy)
            return result


def _keep_answer(context: Context, machine: Machine, said: Answered) -> None:
    """To reject a run that waits for its outside agent is to give up in the agent's place."""
    given: Answered | Turn = said
    if machine.awaits_client:
        context.record(said.model_copy(update={"subject": "the run"}))
        ending = GiveUp(reason=f"The run was ended by {said.who}. {said.reason}".strip())
        given = Turn.of(context.workspace.snapshot(), ending)
    context.folder.save("reply", Reply(logged=machine.progress.logged, answer=given))


def _refusal(order: Order, said: Answered | Turn | None) -> ApprovalRefused | None:
    if not isinstance(said, Answered) or not said.approved:
        return None
    if found := judge_approval(said.known, over_mcp=order.client is not None):
        return ApprovalRefused(answer=said, rule=found.rule, reason=found.message, remedy=found.remedy)
    return None


def resume(run: str, *, flags: Mapping[str, object], listener: Listener | None = None) -> RunResult:
    folder = RunFolder.find(run)
    with folder.lease():
        order, changed = recovery.adjusted(recovery.resumable_order(folder), flags)
        if status_at_rest(folder) == "waiting":  # only a person's answer moves it
            return folder.load("result", RunResult)
        dropped = drop_torn_line(folder.audit)
        with _reopened(folder, order, listener) as (context, machine):
            seals = (event for _, event in context.log.events("seal") if isinstance(event, Sealed))
            if last := next((seal for seal in seals if seal.final), None):  # only the result was lost
                result = describe(RunState(context, order, machine.progress))
                return save_result(context, result, final=True, usage=last.usage)
            _check_destination(order)

            def begin() -> None:
                folder.save("order", order)
                _record_start(context, order)
                _record_resumed(context, machine, changed, current_actor(), dropped)

            return _drive(context, order, machine, begin)


def carry_on(
    folder: RunFolder,
    order: Order,
    host: Host,
    listener: Listener,
    *,
    said: Answered | None,
    resumed_by: Actor | None,
    changed: tuple[str, ...],
) -> RunResult:
    """A worker's one way in: to begin a run that was admitted, to give it an answer, or to take it over."""
    with folder.lease(), _reopened(folder, order, listener, host) as (context, machine):
        _check_destination(order)
        answered = said is not None and machine.paused

        def begin() -> None:
            folder.save("order", order)
            if said and answered:
                folder.save("reply", Reply(logged=machine.progress.logged, answer=said))
            taken_over = context.log.count and (changed or not answered)
            _record_start(context, order)
            if resumed_by or taken_over:
                _record_resumed(context, machine, changed, resumed_by)

        return _drive(context, order, machine, begin, host.ask_leave)


@contextmanager
def at_clients_turn(folder: RunFolder, listener: Listener | None) -> Generator[tuple[RunState, Machine]]:
    """Holds the run while its outside agent works. End with `take_turn`, or `wait_for_client` after any record."""
    with folder.lease():
        order = recovery.resumable_order(folder)
        drop_torn_line(folder.audit)
        with _reopened(folder, order, listener) as (context, machine):
            if status_at_rest(folder) != "waiting" or not machine.awaits_client:
                why = "waits for a person's answer" if machine.paused else "is not waiting for your work"
                raise BadInput(f"Run {folder.id} {why}.", "Ask for its `status`.")
            state = RunState(context, order, machine.progress)
            context.meter.budget = state.budget
            yield state, machine


def take_turn(state: RunState, machine: Machine, answer: object) -> RunResult:
    context = state.context
    turn = Turn.of(context.workspace.snapshot(), answer)
    context.folder.save("reply", Reply(logged=state.progress.logged, answer=turn))
    return _drive(context, state.order, machine, lambda: None)


def wait_for_client(state: RunState) -> RunResult:
    """The log is sealed whenever it is the agent's turn, since it may never come back."""
    order = state.order
    result = RunResult(
        skill=state.skill.name,
        outcome="waiting",
        reason=f"The phase `{state.phase.name}` waits for the work of {order.client}.",
        next_command=f"redfirst reject {order.run_id}",
        exit_code=4,
    )
    return seal(state.context, result, final=False)


@contextmanager
def _reopened(
    folder: RunFolder, order: Order, listener: Listener | None, host: Host | None = None
) -> Generator[tuple[Context, Machine]]:
    """What is missing now is an error of this command, and leaves the run as it was."""
    recovery.clear_git_locks(folder)
    here = host or order
    limited = "max_dollars" in order.explicit
    with closing(
        Context(folder, here.repo, here.settings, listener, Needs.of(order), limits_dollars=limited)
    ) as context:
        _ = context.repository, context.model, context.sandbox
        with Machine.open(context, order) as machine:
            if not machine.begun and context.log.events("skill"):
                raise BadInput(f"{folder.checkpoints} is missing or empty.", "Put it back, or start the run again.")
            context.meter.start_from(machine.progress.usage)
            yield context, machine


def _check_destination(order: Order) -> None:
    if order.destination:
        from ..trackers import pulls

        pulls.require_token(order.destination)


def _open_pull_request(state: RunState, where: Destination, ask_leave: Callable[[], None]) -> None:
    from ..reports.pull_request import describe_request
    from ..trackers import pulls

    context, branch = state.context, state.progress.branch
    already_open = bool(context.log.events("pull-request"))
    answers = [event for _, event in context.log.events("approval")]
    rejected = any(isinstance(event, Answered) and not event.approved for event in answers)
    if branch is None or already_open or rejected:
        return
    tip = state.progress.accepted[-1].commit
    url = pulls.send(context.repository, where, branch, tip, lambda: describe_request(state, where), ask_leave)
    context.record(Requested(url=url, branch=branch, commit=tip))


def _record_start(context: Context, order: Order) -> None:
    inputs: dict[str, JsonValue] = {
        "issue": order.issue.text,
        "target": order.target,
        "fix": order.fix,
        "patch": order.has_patch,
        "issue_url": order.issue_url,
        "client": order.client,
    }
    if order.since:
        inputs["diff"] = order.since
    author = order.client if order.outside else order.settings.model
    record_start(
        context, order.command, base=order.base, inputs=inputs, repo=order.repo, model=author, by=order.started_by
    )


def _record_resumed(
    context: Context, machine: Machine, changed: tuple[str, ...], by: Actor | None, dropped_bytes: int = 0
) -> None:
    resumed = Resumed(
        step=machine.progress.next,
        redfirst=version("redfirst"),
        sandbox=context.sandbox.name,
        changed=changed,
        dropped_bytes=dropped_bytes,
        resumed_by=by,
    )
    context.record(resumed)


def _drive(
    context: Context,
    order: Order,
    machine: Machine,
    begin: Callable[[], None],
    ask_leave: Callable[[], None] = lambda: None,
) -> RunResult:
    folder = context.folder

    def work() -> None:
        folder.forget("result")
        begin()
        folder.reserve()
        reply = folder.load("reply", Reply) if folder.has("reply") else None
        said = reply.answer if reply and reply.logged == machine.progress.logged else None
        # Every answer reaches the graph here, whether it was just given, queued, or left by a run that was cut off.
        if refused := _refusal(order, said):
            context.record(refused)
            folder.forget("reply")
            said = None
        machine.go(said)
        if order.destination and not machine.paused:
            _open_pull_request(RunState(context, order, machine.progress), order.destination, ask_leave)

    error = attempt(context, work, if_spent="The run did not finish.")
    try:
        state = RunState(context, order, machine.progress)
        if error is None and machine.awaits_client:
            return wait_for_client(state)
        return _end(state, error, paused=error is None and machine.paused)
    except (Exception, KeyboardInterrupt) as raised:  # the disk is still full, or Ctrl-C came again
        error = error or as_redfirst_error(raised, keep_traceback)
        return RunResult(
            run_id=order.run_id,
            skill=order.skills[0].name,
            outcome="error",
            reason=context.redactor.text(str(error)),
            audit=str(folder.audit),
            usage=context.meter.usage,
            next_command=resume_command(order.run_id),
            exit_code=error.exit_code,
        )


def _end(state: RunState, error: RedfirstError | None, *, paused: bool) -> RunResult:
    final = not (error or paused)
    if not final:  # what has passed so far is not lost
        with suppress(RedfirstError):
            branch = delivery.publish(state)
            state = state.at(state.progress.model_copy(update={"branch": branch}))
    result = describe(state, paused=paused, error=error)
    _record_start(state.context, state.order)  # the error may have come before it
    return seal(state.context, result, final=final)
