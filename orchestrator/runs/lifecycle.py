"""How every command opens a run, starts its log, survives errors, and ends with a sealed log and a saved result.

with open_run(repo, settings, listener) as context:
    record_start(context, "check", base=base, inputs=inputs)
    result = result_of(context, CheckResult, work, if_spent="The check did not finish.")
    return seal(context, result)
"""

from collections.abc import Callable, Generator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue

from ...policies.approvals import Actor
from ...policies.audit.answers import Approval
from ...policies.budget import OutOfBudget
from ...policies.errors import DependencyFailed, Interrupted, RedfirstError, as_redfirst_error
from ...policies.events import Answered, Sealed, Started
from .. import acting
from ..diagnostics import keep_traceback
from ..settings import Settings
from .cleanup import discard, discard_workspace
from .context import Context, Listener
from .environments import Needs
from .results import Result, error_result
from .store import RunFolder
from .waivers import current_actor

T = TypeVar("T")


@contextmanager
def open_run(
    repo: str | Path,
    settings: Settings,
    listener: Listener | None,
    *,
    needs: Needs | None = None,
    at: Path | None = None,
) -> Generator[Context]:
    """Makes a run's folder and holds its lease. A failure before the run has an order or a log leaves no folder."""
    folder = RunFolder.create(at)
    with folder.lease():
        try:
            context = Context(folder, str(repo), settings, listener, needs, limits_dollars=settings.limits_dollars)
            with closing(context):
                yield context
        except BaseException:
            if not folder.begun:
                discard(folder.path)
            raise


def record_start(
    context: Context,
    command: str,
    *,
    base: str,
    inputs: dict[str, JsonValue],
    repo: str | None = None,
    model: str | None = None,
    sandbox: str | None = None,
    by: Actor | None = None,
    quietly: bool = False,
) -> None:
    """Writes the log's first record, unless it has one. The repo and the sandbox are the context's by default."""
    if context.log.count:
        return
    started = Started(
        run_id=context.folder.id,
        command=command,
        redfirst=version("redfirst"),
        repo=repo or context.repo,
        base=base,
        sandbox=sandbox or context.sandbox.name,
        model=model,
        inputs=inputs,
        started_by=by or current_actor(),
    )
    if quietly:
        context.log.append(started)
    else:
        context.record(started)


def attempt(context: Context, work: Callable[[], T], *, if_spent: str) -> T | RedfirstError:
    """Does the work, then stops the sandbox. An error or Ctrl-C is returned, so that the log can still be sealed."""
    try:
        with closing(context):
            return work()
    except (Exception, KeyboardInterrupt) as raised:
        context.folder.free_reserve()
        if isinstance(raised, OutOfBudget):
            return DependencyFailed(if_spent, str(raised))
        if isinstance(raised, KeyboardInterrupt) and (actor := acting.current().cancelled_by):
            return cancel(context, actor)
        return as_redfirst_error(raised, keep_traceback)


def cancel(context: Context, actor: Actor) -> Interrupted:
    """Gives the error to end with. The seal and the result will name the actor."""
    context.cancelled_by = actor
    return Interrupted(f"Cancelled by {actor.who}.", "Nothing is left running.")


def result_of(context: Context, kind: type[Result], work: Callable[[], Result], *, if_spent: str) -> Result:
    """The work's result or its error, with secrets removed."""
    result = attempt(context, work, if_spent=if_spent)
    if isinstance(result, RedfirstError):
        result = error_result(kind, str(result), result.exit_code)
    return kind.model_validate(context.redactor.json(result.model_dump()))


def seal(context: Context, result: Result, *, final: bool = True, **fields: object) -> Result:
    """Writes the log's last record, and saves the result with `fields` set. If not `final`, the run may go on."""
    values = dict(result)
    usage = context.meter.usage
    outcome = values.get("outcome") or values["verdict"]
    if actor := context.cancelled_by:
        outcome, fields["cancelled_by"] = "cancelled", actor.who
    context.record(Sealed(outcome=outcome, reason=values["reason"], usage=usage, final=final, cancelled_by=actor))
    return save_result(context, result, final=final, usage=usage, **fields)


def save_result(context: Context, result: Result, *, final: bool, **fields: object) -> Result:
    """For a log that is sealed. The result gets those of the keys that its kind has."""
    folder = context.folder
    fields |= {"run_id": folder.id, "audit": str(folder.audit), "audit_head": context.log.head}
    answers = (event for _, event in context.log.events("approval") if isinstance(event, Answered))
    fields["approvals"] = tuple(map(Approval.of, answers))
    known = {name: value for name, value in fields.items() if name in type(result).model_fields}
    result = result.model_copy(update=known)
    folder.free_reserve()
    folder.save("result", result)
    if final:
        discard_workspace(folder)
    return result
