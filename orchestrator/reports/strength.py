"""What a run added to a suite, and the bugs that it suspects. Both are read from its log."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...policies.events import Decided, Suspected
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.gates.unit import Gains
from ...policies.wording import counted
from ..graph.run_state import RunState
from ..runs.results import RunResult, Strength, Survivor, Suspect, TestGain
from .left import with_what_is_left


def with_strength(state: RunState, result: RunResult) -> RunResult:
    suspects = tuple(_suspects(state))
    gains = _delivered_gains(state) if result.branch else None
    if gains or result.outcome == "not-improved":
        result = with_what_is_left(state, result, gains)
    if gains is None:
        return result.model_copy(update={"suspects": suspects})
    strength = Strength(
        before=gains.before,
        after=gains.after,
        tests=tuple(TestGain(test=test.id, covers=test.spots, kills=test.kills) for test in gains.tests),
        report=str(_write_page(state, gains, suspects, result)),
    )
    reason = result.reason
    if result.outcome == "improved":
        steady = counted(len(gains.tests), "test is steady, and", "tests are steady, and each")
        reason = f"{steady} adds something. {gains.summary}"
    return result.model_copy(update={"suspects": suspects, "strength": strength, "reason": reason})


def _delivered_gains(state: RunState) -> Gains | None:
    trees = {step.tree for step in state.progress.passed if has_trait(step.gates, Trait.ADDS_STRENGTH)}
    for _, event in reversed(state.context.log.events("decision") if trees else []):
        if isinstance(event, Decided) and event.allowed and event.tree in trees and isinstance(event.facts, dict):
            return Gains.model_validate(event.facts["gains"])
    return None


def _suspects(state: RunState) -> Iterator[Suspect]:
    logged = (event for _, event in state.context.log.events("suspicion") if isinstance(event, Suspected))
    for number, event in enumerate({event.test: event for event in logged}.values(), start=1):
        file = state.context.folder.path / f"suspect-{number}.md"
        fence = "`" * max(3, event.test.count("`") + 1)
        text = f"# {event.title}\n\n{event.why}\n\nThis test fails:\n\n{fence}python\n{event.test.rstrip()}\n{fence}\n"
        file.write_text(f"{text}\n```\n{event.failure.replace('```', '')}\n```\n", encoding="utf-8", errors="replace")
        yield Suspect(title=event.title, why=event.why, issue=str(file))


@dataclass
class _Line:
    number: int
    text: str
    gained: bool = False
    missed: list[str] = field(default_factory=list[str])  # where it never goes; "" if it never runs
    survivors: list[Survivor] = field(default_factory=list[Survivor])


def _write_page(state: RunState, gains: Gains, suspects: tuple[Suspect, ...], result: RunResult) -> Path:
    from .pages import render

    context = state.context
    files = defaultdict[str, list[_Line]](list)
    for path in gains.paths:
        source = context.workspace.read(gains.tree, path) or b""
        files[path] = [_Line(n, text.decode(errors="replace")) for n, text in enumerate(source.splitlines(), start=1)]

    def line_of(spot: str) -> tuple[_Line, str]:
        path, _, place = spot.rpartition(":")
        number, _, to = place.partition("->")
        return files[path][int(number) - 1], to

    for spot in gains.gained:
        line_of(spot)[0].gained = True
    for line, to in map(line_of, gains.missed):
        line.missed.append(to)
    for mutant in result.survivors:
        files[mutant.path][mutant.line - 1].survivors.append(mutant)
    killed = {mutant.id: mutant for mutant in gains.newly_killed}
    page = render(
        "strength.html", counted=counted, gains=gains, files=files, killed=killed, suspects=suspects, result=result
    )
    file = context.folder.path / "report.html"
    file.write_text(context.redactor.text(page), encoding="utf-8")
    return file
