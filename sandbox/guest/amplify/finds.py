"""Makes a test of a program: as short as it can be, with the assertions that are steady and that set it apart."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Callable

from ..forks import now
from .observations import Observation
from .programs import Program
from .request import Check
from .trials import Runner, Trial

_MOST_PARTS = 2
_MOST_STATE = 3
_MOST_SHRINKS = 12


def shrunk(runner: Runner, program: Program, holds: Callable[[Trial], bool], deadline: float) -> Program:
    """Without the steps and the fields that make no difference."""
    tries = 0
    index = len(program.steps)
    while index and tries < _MOST_SHRINKS and now() < deadline:
        index -= 1
        if _is_needed(program, index):
            continue
        shorter = replace(program, steps=program.steps[:index] + program.steps[index + 1 :])
        tries += 1
        if holds(runner.run(Trial(runner, shorter, observe=True))):
            program = shorter
    return program


def _is_needed(program: Program, index: int) -> bool:
    """Whether it gives a name that is used later, or stores what the step before it has set."""
    step = program.steps[index]
    later = program.body(program.action).split(step.partition("\n")[0], 1)[-1]
    name = step.partition(" = ")[0]
    if name.isidentifier():
        return (
            any(isinstance(node, ast.Name) and node.id == name for node in _nodes(program, index + 1)) and name in later
        )
    return False


def _nodes(program: Program, start: int) -> list[ast.AST]:
    rest = replace(program, steps=program.steps[start:])
    return list(ast.walk(ast.parse(rest.body(rest.action))))


def checks(steady: list[Observation], contrast: list[Observation] | None, telling: set[str]) -> list[Check]:
    """`contrast` is what is seen when the code goes the other way. `telling` are the texts of the target and the test.

    Empty if nothing that matters can be asserted.
    """
    other = set(contrast or ())
    outcome = [each for each in steady if each.role == "outcome"]
    state = sorted((each for each in steady if each.role == "state"), key=lambda each: each in other)[:_MOST_STATE]
    wholes = [each for each in steady if each.role == "whole"]
    parts = [each for each in steady if each.role == "part" and not any(whole.code in each.code for whole in wholes)]
    parts.sort(key=lambda each: (each in other, not _is_telling(each, telling)))
    if contrast is not None and any(each not in other for each in parts):
        parts = [each for each in parts if each not in other]
    elif contrast is not None and set(outcome) <= other and not set(state) - other:
        gone = [each for each in contrast if each.relation == "has" and each not in steady]
        gone.sort(key=lambda each: not _is_telling(each, telling))
        has_text = {each.code for each in parts}
        parts = [each._replace(relation="lacks") for each in gone if each.code in has_text][:1] or parts
    told = [each for each in parts if _is_telling(each, telling)]
    parts = (told or parts)[: _MOST_PARTS if parts and parts[0].relation != "has" else 1]
    returns_nothing = [each.expected for each in wholes] == ["None"]
    if returns_nothing and state:
        wholes = []
    chosen = [*outcome, *wholes, *parts, *state]
    says_little = all(each.expected in ("200", "0") and each.role == "outcome" for each in chosen)
    is_as_ever = returns_nothing and not state and (contrast is None or set(chosen) <= other)
    if says_little or is_as_ever:
        return []
    return [
        Check(before=each.before, code=each.code, relation=each.relation, expected=each.expected) for each in chosen
    ]


def _is_telling(observation: Observation, texts: set[str]) -> bool:
    return any(text in observation.expected for text in texts)
