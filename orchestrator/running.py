"""Drives the graph. Whatever happens, a run that has begun ends with a sealed log and a result."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from ..agents.job import Issue
from ..policies.errors import BadInput, RedfirstError, as_redfirst_error
from ..policies.events import Answered, Sealed, Started
from . import delivery
from .context import Context, Listener
from .course import Course
from .diagnostics import keep_traceback
from .ending import describe
from .graph import Machine
from .intake import admit
from .results import RunResult
from .state import Order
from .store import RunFolder
from .waivers import NOTHING, Allowance, person


def start(
    repo: Path,
    *,
    issue: Issue | None,
    skill: str | None = None,
    target: str | None = None,
    fix: bool = True,
    patch: bytes | None = None,
    strategies: Sequence[str] = (),
    allow: Allowance = NOTHING,
    flags: Mapping[str, object],
    listener: Listener | None = None,
) -> RunResult:
    context, order = admit(
        repo,
        issue=issue,
        skill=skill,
        target=target,
        fix=fix,
        patch=patch,
        strategies=strategies,
        allow=allow,
        flags=flags,
        listener=listener,
    )
    with context.folder.lease(), Machine.open(context, order) as machine:
        context.record(
            Started(
                run_id=order.run_id,
                command="run",
                redfirst=version("redfirst"),
                repo=order.repo,
                base=order.base,
                sandbox=context.sandbox.name,
                model=order.settings.model,
                inputs={"issue": order.issue.text, "target": target, "fix": fix, "patch": order.has_patch},
            )
        )
        return _drive(context, order, machine, machine.start)


def answer(run: str, *, approved: bool, by: str | None, reason: str, listener: Listener | None = None) -> RunResult:
    folder = RunFolder.find(run)
    with folder.lease():
        order = folder.load("order", Order)
        context = Context(folder, order.repo, order.settings, listener)
        with Machine.open(context, order) as machine:
            if not machine.paused:
                raise BadInput(
                    f"Run {folder.id} is not waiting for an answer.", f"See `redfirst audit show {folder.id}`."
                )
            said = Answered(approved=approved, subject="", by=by or person(context.repository), reason=reason)
            return _drive(context, order, machine, lambda: machine.answer(said))


def _drive(context: Context, order: Order, machine: Machine, go: Callable[[], None]) -> RunResult:
    error: RedfirstError | None = None
    try:
        go()
    except (Exception, KeyboardInterrupt) as raised:
        error = as_redfirst_error(raised, keep_traceback)
    finally:
        context.close()
    course, paused = Course(context, order, machine.progress), error is None and machine.paused
    if error or paused:  # what has passed so far is not lost
        with suppress(RedfirstError):
            course = course.at(course.progress.model_copy(update={"branch": delivery.publish(course)}))
    result = describe(course, paused=paused, error=error)
    final = not (error or paused)
    context.record(Sealed(outcome=result.outcome, reason=result.reason, usage=result.usage, final=final))
    result = result.model_copy(update={"audit_head": context.log.head})
    context.folder.save("result", result)
    if final:
        shutil.rmtree(context.folder.work, ignore_errors=True)
    return result
