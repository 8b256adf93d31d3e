"""One line of plain words for each event. The live display and `audit show` share them."""

from dataclasses import dataclass
from typing import Literal, assert_never

from ...policies import events
from ...policies.budget import Usage
from ...policies.wording import counted
from ..runs.announcements import Announced
from .approvals import sentence

Tone = Literal["plain", "quiet", "good", "bad"]


@dataclass(frozen=True)
class Line:
    actor: str
    text: str
    tone: Tone = "plain"


def tell(event: events.Event) -> Line:
    match event:
        case Announced():
            return Line("executor", event.text, "quiet")
        case events.Started():
            box = "NO SANDBOX" if event.sandbox == "none" else event.sandbox
            told = f"{event.run_id} on {event.base[:12]}, {box}, {event.model or 'no model'}"
            return Line(event.command, f"{told}, started by {event.started_by.who}" if event.started_by else told)
        case events.SkillChosen():
            return Line("planner", f"skill {event.name} ({event.origin}): {event.why}")
        case events.Transition():
            step = f"{event.source} → {event.target}"
            return (
                Line("graph", step, "quiet")
                if event.allowed
                else Line("policy", f"refused {step}: {event.reason}", "bad")
            )
        case events.Acted():
            how = f" ({event.strategy})" if event.strategy else ""
            return Line(event.agent, f"{event.action.replace('-', ' ')}{how}: {event.summary}")
        case events.ModelCalled():
            cost = f"{event.input_tokens:,} + {event.output_tokens:,} tokens, {event.seconds:.1f} s"
            return Line(event.agent, f"asked {event.model}: {event.error or cost}", "bad" if event.error else "quiet")
        case events.ToolCalled():
            if event.refused_by:
                return Line(
                    "policy", f"refused {event.agent}'s {event.tool}: [{event.refused_by}] {event.result}", "bad"
                )
            given = event.arguments if isinstance(event.arguments, dict) else {}
            return Line(event.agent, f"{event.tool} {str(next(iter(given.values()), ''))[:80]}", "quiet")
        case events.TestsRan():
            return Line("executor", f"{event.purpose}: {event.summary} ({event.run.seconds:.1f} s)", "quiet")
        case events.ScriptRan():
            return Line("executor", f"{event.purpose}: exit {event.exit_code} ({event.seconds:.1f} s)", "quiet")
        case events.Decided():
            if event.allowed:
                return Line("policy", f"allowed {event.phase}: {', '.join(event.rules)}", "good")
            if event.verdict == "review":
                return Line("policy", f"asks for review of {event.phase}: {event.reason}")
            return Line("policy", f"refused {event.phase or event.agent}: {event.reason}", "bad")
        case events.Answered():
            return Line("approval", sentence(event))
        case events.ApprovalRefused():
            told = f"refused the approval of {event.answer.who}: [{event.rule}] {event.reason} {event.remedy}"
            return Line("policy", told, "bad")
        case events.Delivered():
            return Line("deliver", f"{counted(len(event.commits), 'commit')} on {event.branch}")
        case events.Requested():
            return Line("deliver", f"pushed {event.branch} and opened {event.url}")
        case events.Resumed():
            box = "NO SANDBOX" if event.sandbox == "none" else event.sandbox
            torn = [f"a half-written record of {event.dropped_bytes} bytes was dropped"] if event.dropped_bytes else []
            by = [f"resumed by {event.resumed_by.who}"] if event.resumed_by else []
            return Line("resume", ", ".join([f"at {event.step}", box, *by, *event.changed, *torn]))
        case events.Suspected():
            return Line("executor", f"suspected bug: {event.title}", "bad")
        case events.Noted():
            return Line("note", event.text)
        case events.Sealed():
            if event.cancelled_by:  # the reason begins with who did
                return Line("seal", event.reason)
            return Line("seal", f"{event.outcome}: {event.reason}")
        case _:
            assert_never(event)


def spend(usage: Usage) -> str:
    parts = [f"{usage.seconds:.0f} s", f"{usage.test_runs} test runs"]
    if usage.model_calls:
        unpriced = f" ({usage.unpriced_calls} calls have no price)" if usage.unpriced_calls else ""
        parts += [f"{usage.model_calls} model calls", f"{usage.tokens:,} tokens", f"${usage.dollars:.2f}{unpriced}"]
    return ", ".join(parts)
