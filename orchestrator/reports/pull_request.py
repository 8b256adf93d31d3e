"""A pull request's text, from the run's log. What came from an issue, a repo or a model appears only inside code."""

import re
import textwrap

from pydantic import TypeAdapter

from ...policies.audit.answers import Approval
from ...policies.events import Answered, Decided
from ...policies.facts import SuiteRun
from ..graph.run_state import RunState
from ..graph.state import Accepted
from ..trackers.pulls import Description
from ..trackers.sites import Destination
from . import proof
from .edits import report_of
from .markdown import approval_parts, block, report_parts, span
from .outcome import describe

_HEADLINES = {
    "fixed": "A test failed as reported, was frozen, and passes with this fix",
    "improved": "The change passed every gate",
    "reproduced": "A test fails as reported; there is no fix yet",
    "not-fixed": "A test fails as reported; no fix was accepted",
}
_MOST_CHARACTERS = 60_000  # GitHub refuses a body of over 65,536


def describe_request(state: RunState, where: Destination) -> Description:
    order = state.order
    log = state.context.log
    result = describe(state)
    ready = result.outcome in ("fixed", "improved")
    parts = [f"## {_HEADLINES.get(result.outcome, 'The run stopped short of its goal')}"]
    if url := order.issue_url:
        own = re.fullmatch(rf"{re.escape(f'{where.site}/{where.project}')}(?:/-)?/issues/(\d+)", url, re.IGNORECASE)
        parts.append(f"Fixes #{own[1]}" if own and result.outcome == "fixed" else f"For <{url}>")
    if not ready:
        parts.append(block(result.reason))
    elif result.regression:
        parts.append(block(proof.about_regression(result.regression)))
    parts += [f"Note: {span(note)}" for note in proof.notes(state.progress)]
    events = log.events("decision", "approval")
    parts += approval_parts([Approval.of(event) for _, event in events if isinstance(event, Answered)])
    allowing = {e.tree: (r, e) for r, e in events if isinstance(e, Decided) and e.allowed}
    for step in state.progress.accepted:
        record, decision = allowing[step.passed.tree]
        parts += _phase(step, decision, order.settings.model, f"record {record.seq}, `{record.hash}`")
    if result.edits and ready:
        room = _MOST_CHARACTERS - sum(map(len, parts)) - 1000  # for the lines that say what is left out
        parts += ["## The edits", *report_parts(report_of((), result.edits), room)]
    while sum(map(len, parts)) > _MOST_CHARACTERS:
        parts.pop()
    [(_, started)] = log.events("started")
    resumed = [event for _, event in log.events("resumed")]
    sandboxes = {getattr(event, "sandbox", "") for event in (started, *resumed)}
    warning = ", with NO SANDBOX" if "none" in sandboxes else ""
    parts.append(
        f"<sub>redfirst run {order.run_id}, skill {span(result.skill or '')}, on {order.base}"
        f"{warning}. Each commit's trailer names the record that allowed it; "
        f"whoever has the log can check them with `redfirst audit verify {order.run_id} --replay`.</sub>"
    )
    verb = {"fixed": "Fix", "improved": "Change"}.get(result.outcome, "Test")
    title = textwrap.shorten(f"{verb}: {order.issue.title or result.skill}", 200, placeholder="...")
    redact = state.context.redactor.text
    # A title has no code spans, so a joiner keeps it from calling on a person or closing an issue.
    title = re.sub(r"([@#]|:(?=//))(?=\S)", "\\1\u2060", redact(title))
    return Description(title, redact("\n\n".join(parts) + "\n").encode(errors="replace").decode(), draft=not ready)


def _phase(step: Accepted, decision: Decided, model: str | None, record: str) -> list[str]:
    passed = step.passed
    # An earlier release may have judged this phase, and the rest of its facts may have had other fields.
    facts = decision.facts if isinstance(decision.facts, dict) else {}
    runs = TypeAdapter(list[SuiteRun]).validate_python(facts.get("runs", []))
    maker = span(model) if model and step.strategy == "model" else f"the strategy {span(step.strategy)}"
    parts = [f"### {span(passed.phase)}: {step.commit}", f"Made by {maker}; allowed by {record}."]
    if passed.tests:
        seen = f"Seen to fail {len(runs)} times" if passed.is_red else "Seen to pass"
        oracle = f", with the oracle `{passed.oracle}`" if passed.oracle else ""
        parts.append("\n".join([f"{seen}{oracle}:", "", *(f"- {span(test)}" for test in passed.tests[:20])]))
    results = runs[0].results if runs else ()
    for result in results:
        if result.id in passed.tests[:3] and result.failure:
            parts.append(block(f"{result.failure.type or result.failure.kind}: {result.failure.message}"))
    parts.append(f"Gates that held: {', '.join(map(span, decision.rules))}.")
    parts += [f"Note: {span(warning)}" for warning in step.warnings[:10]]
    return parts
