"""Makes a test of a program: as short as it can be, with the assertions that are steady and that set it apart."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Callable, Iterator

from ..forks import now
from .observations import Observation
from .programs import Program
from .request import Check
from .trials import Runner, Trial

_MOST_PARTS = 2
_MOST_STATE = 3
_MOST_SHRINKS = 10


def shrunk(runner: Runner, trial: Trial, holds: Callable[[Trial], bool], deadline: float) -> Trial:
    """The trial of its program without the steps and the fixtures that make no difference."""
    tried: set[str] = set()
    while len(tried) < _MOST_SHRINKS and now() < deadline:
        untried = [(what, each) for what, each in _shorter(trial.program, runner) if what not in tried]
        if not untried:
            break
        what, program = untried[0]
        tried.add(what)
        shorter = runner.run(Trial(runner, program))
        if holds(shorter):
            trial = shorter
    return trial


def shows_as_much(trial: Trial, first: Trial) -> bool:
    """Without its set-up, a search would still come to the same branch, and find nothing."""

    def values(of: Trial) -> int:
        return sum(each.relation != "has" for each in of.observations)

    has_outcome = all(each in trial.observations for each in first.observations if each.role == "outcome")
    return has_outcome and values(trial) >= values(first)


def _shorter(program: Program, runner: Runner) -> Iterator[tuple[str, Program]]:
    """Each with a word for what it leaves out."""
    steps = program.steps
    kept = list(steps[program.inherited :])
    for index in reversed(range(min(program.inherited, len(steps)))):
        if steps[index].partition(" = ")[0] in _names(replace(program, steps=tuple(kept))):
            kept.insert(0, steps[index])
    if len(steps) - len(kept) > 1:
        yield "all", replace(program, steps=tuple(kept), inherited=0)
    for index in reversed(range(len(steps))):
        later = replace(program, steps=steps[index + 1 :])
        is_the_change = index >= program.inherited and len(program.changes) == 1
        if not is_the_change and steps[index].partition(" = ")[0] not in _names(later):
            inherited = program.inherited - (index < program.inherited)
            yield steps[index], replace(program, steps=steps[:index] + later.steps, inherited=inherited)
    unused = [name for name in runner.hosts[program.host].fixtures if name not in {*_names(program), *program.without}]
    for names in [unused, *([name] for name in unused if len(unused) > 1)]:
        if names:
            yield " ".join(names), replace(program, without=(*program.without, *names))


def _names(program: Program) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(program.body(program.action))) if isinstance(node, ast.Name)}


def checks(steady: list[Observation], contrast: list[Observation] | None, telling: set[str]) -> list[Check]:
    """`contrast` is what is seen when the code goes the other way. `telling` are texts of the target and the test.

    Empty if nothing that matters can be asserted.
    """
    other = set(contrast or ())
    outcome = [each for each in steady if each.role == "outcome"]
    state = sorted((each for each in steady if each.role == "state"), key=lambda each: each in other)[:_MOST_STATE]
    wholes = [each for each in steady if each.role == "whole"]
    parts = _parts(steady, wholes, contrast, telling)
    returns_nothing = [(each.code, each.expected) for each in wholes][:1] == [("RESULT", "None")]
    if returns_nothing and len(wholes) + len(parts) + len(state) > 1:
        wholes = wholes[1:]
    chosen = [*outcome, *wholes, *parts, *state]
    says_little = all(each.expected in ("200", "0") and each.role == "outcome" for each in chosen)
    is_as_ever = returns_nothing and len(chosen) == 1 and (contrast is None or set(chosen) <= other)
    is_same_page = chosen[:1] and chosen[0].expected == "200" and not wholes and set(chosen) <= other
    if says_little or is_as_ever or is_same_page:
        return []
    return [Check(before=o.before, code=o.code, relation=o.relation, expected=o.expected) for o in chosen]


def _parts(
    steady: list[Observation], wholes: list[Observation], contrast: list[Observation] | None, telling: set[str]
) -> list[Observation]:
    def is_telling(observation: Observation) -> bool:
        return any(text in observation.expected for text in telling)

    parts = [each for each in steady if each.role == "part" and not any(whole.code in each.code for whole in wholes)]
    if contrast is not None:
        texts = {each.code for each in parts if each.relation == "has"}
        gone = [each._replace(relation="lacks") for each in contrast if each.code in texts and each not in steady]
        new = [each for each in parts if each not in contrast]
        parts = new or [each for each in gone if each.role == "part" and is_telling(each)] or parts
    parts = [each for each in parts if is_telling(each)] or parts
    return parts[: 1 if parts and parts[0].relation in ("has", "lacks") else _MOST_PARTS]
