"""Tells the user how a run ended, and what to type next."""

import shlex
from typing import Literal

from ...policies.errors import RedfirstError
from ...policies.events import Requested
from ...policies.facts import WEAK_ORACLE
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.transitions import Outcome, has_weak_red, outcome_of
from ..graph.run_state import RunState
from ..graph.target import UnusableSuite, UnusableTarget
from ..runs.results import RunResult
from ..runs.waivers import lapsed
from . import proof
from .strength import with_strength

_GOALS = ("reproduced", "fixed", "improved", "answered")


def describe(state: RunState, *, paused: bool = False, error: RedfirstError | None = None) -> RunResult:
    progress, context = state.progress, state.context
    wanted = len(progress.accepted) if paused else state.wanted
    outcome: Outcome = "error" if error else outcome_of(state.stages, progress.passed, wanted)
    if paused and progress.asking:
        outcome = "waiting"
    delivered = progress.accepted if progress.branch else ()
    red = [step.passed for step in delivered if step.passed.is_red]
    proving = red or [step.passed for step in delivered]
    files = (path for step in delivered for path in step.files)
    asked = state.order.destination is not None
    logged = context.log.events("pull-request") if asked else ()
    request = next((event.url for _, event in logged if isinstance(event, Requested)), None)
    why_none = "the work was rejected" if progress.branch else "there is no branch"
    unsent = [f"No pull request is opened, since {why_none}."] if asked and not (request or paused or error) else []
    warnings = (warning for step in delivered for warning in step.warnings)
    regression = proof.regression_of(progress)
    result = RunResult(
        run_id=state.order.run_id,
        skill=state.skill.name,
        outcome=outcome,
        reason=context.redactor.text(str(error) if error else _reason(state, outcome)),
        branch=progress.branch,
        tests=tuple(dict.fromkeys(test for step in proving for test in step.tests)),
        test_files=tuple(sorted({path for path in files if context.workspace.classes.of(path).startswith("test")})),
        oracle=red[0].oracle if red else None,
        seen_green=proof.seen_green(progress, outcome),
        seen_green_by=proof.seen_green_by(progress, outcome),
        broken_by=regression.first_red.id if regression and regression.suspects == 1 else None,
        regression=regression,
        audit=str(context.folder.audit),
        usage=context.meter.usage,
        made_by={step.passed.phase: step.strategy for step in delivered},
        notes=(
            *state.order.notes,
            *progress.notes,
            *(rebuild.note for rebuild in progress.rebuilds),
            *warnings,
            *proof.notes(progress),
            *unsent,
            *_lapsed(state, outcome),
        ),
        artifacts=tuple(map(str, sorted((context.folder.path / "artifacts").glob("*")))),
        pull_request=request,
        findings=progress.asking if paused else (),
        review_id=progress.review_id if outcome == "waiting" else None,
        edits=progress.edits,
        lacks=None if paused else _lacks(state, outcome),
        next_command=_after_error(state, error) if error else _next_command(state, paused),
        exit_code=error.exit_code if error else _exit_code(outcome, paused),
    )
    # These quote the repo's code and what it returned.
    quoted = context.redactor.json(result.model_dump(include={"findings", "edits", "regression"}))
    if isinstance(quoted, dict):
        result = RunResult.model_validate(result.model_dump() | quoted)
    return with_strength(state, result)


def _after_error(state: RunState, error: RedfirstError) -> str | None:
    return None if isinstance(error, UnusableTarget | UnusableSuite) else resume_command(state.order.run_id)


def _lapsed(state: RunState, outcome: Outcome) -> list[str]:
    if outcome != "waiting":
        return []
    allowed = [waiver.finding for waiver in state.order.waivers if waiver.finding]
    return lapsed(allowed, state.progress.asking, state.progress.review_id)


def _exit_code(outcome: Outcome, paused: bool) -> int:
    if paused:
        return 4
    return 0 if outcome in _GOALS else 1


def resume_command(run_id: str) -> str:
    return f"redfirst resume {run_id}"


def _reason(state: RunState, outcome: Outcome) -> str:
    progress, order = state.progress, state.order
    weak = any(step.oracle == WEAK_ORACLE for step in progress.passed)
    caveat = " The oracle is weak: the test shows only that the result differs from the reported one." if weak else ""
    if not weak and has_weak_red(progress.passed):
        caveat = " The oracle is weak: the test also accepts another exception."
    reported = any(has_trait(stage.gates, Trait.REPORTED) for stage in state.stages)
    as_reported = " as reported" if reported else ""
    red = next((step for step in progress.accepted if step.passed.is_red), None)
    # With no report behind it, only the test's author can say what was found.
    found = "" if reported or red is None else f" {red.summary}"
    green = proof.sentences(progress, outcome)
    count = len(red.passed.tests) if red and not reported else 1
    if outcome == "waiting":
        told = " ".join(f"[{finding.id}] {finding.message}" for finding in progress.asking[:5])
        if len(progress.asking) > 5:
            told += f" And {len(progress.asking) - 5} more."
        return f"No fault was shown, but only you can say that this is meant. Approve or reject it. {told}"
    if outcome == "fixed":
        author = order.client if order.outside else order.settings.model
        source = "the supplied patch" if progress.accepted[-1].strategy == "patch" else f"{author}'s fix"
        if count > 1:
            return f"The {count} tests failed, were frozen, and pass with {source}.{green}{caveat}{found}"
        return f"The test failed{as_reported}, was frozen, and passes with {source}.{green}{caveat}{found}"
    if outcome == "reproduced":
        if progress.next == "approval":
            caveat += " No model fixes against it until you approve."
        fails = f"{count} tests fail" if count > 1 else f"The test fails{as_reported}"
        return f"{fails}, the same way three times.{green}{found}{caveat}"
    if outcome == "improved" and progress.passed[-1].held:
        unused = " So the patch was not tried." if order.has_patch else ""
        return f"The tests pass three times, and show no fault.{unused} {progress.accepted[-1].summary}"
    if outcome == "improved":
        return f"The change passed every gate of the skill. {progress.accepted[-1].summary}".strip()
    if outcome == "not-fixed":
        tests = f"{count} failing tests are" if count > 1 else "failing test is"
        return f"The {tests} delivered, but no fix was accepted. {progress.reason}{green}"
    return progress.reason


def _lacks(state: RunState, outcome: Outcome) -> Literal["fix", "model"] | None:
    order = state.order
    if outcome == "reproduced" and state.wanted < len(state.stages):
        return "fix" if order.fix or not (order.settings.model or order.client) else None
    reported = any(has_trait(stage.gates, Trait.REPORTED) for stage in state.stages)
    if outcome == "not-reproduced" and reported and not (order.settings.model or order.client or state.dismissal):
        return "model"
    return None


def _next_command(state: RunState, paused: bool) -> str:
    order, branch = state.order, state.progress.branch
    if paused and state.progress.asking:
        return f"redfirst approve {order.run_id} --reason WHY"
    if paused:
        return f"redfirst approve {order.run_id}"
    if branch:
        return shlex.join(["git", "-C", order.repo, "log", "-p", f"{order.base[:12]}..{branch}"])
    return f"redfirst audit show {order.run_id}"
