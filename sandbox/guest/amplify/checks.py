"""Chooses a test's assertions among all that it could assert."""

from __future__ import annotations

from .observations import Observation
from .request import Check

_MOST_PARTS = 2
_MOST_STATE = 3
_LONGEST_WHOLE = 200
_BLANK = ('"\\n"', '""')


def checks(steady: list[Observation], contrast: list[Observation] | None, telling: set[str]) -> list[Check]:
    """`contrast` is what is seen when the code goes the other way. `telling` are texts of the target and the test.

    Empty if nothing that matters can be asserted, or nothing that sets it apart.
    """
    other = set(contrast or ())
    outcome = [each for each in steady if each.role == "outcome"]
    state = sorted((each for each in steady if each.role == "state"), key=lambda each: each in other)[:_MOST_STATE]
    wholes = [each for each in steady if each.role == "whole"]
    if any(each.role == "part" for each in steady):
        wholes = [each for each in wholes if len(each.expected) <= _LONGEST_WHOLE]
    parts = _parts(steady, wholes, contrast, telling)
    if any(each.code.endswith(".errors)") for each in state):  # the rest of the page is beside the point
        parts = []
    returns_nothing = [(each.code, each.expected) for each in wholes][:1] == [("RESULT", "None")]
    if returns_nothing and len(wholes) + len(parts) + len(state) > 1:
        wholes = wholes[1:]
    chosen = [*outcome, *wholes, *parts, *state]
    says_little = all(map(_is_bland, chosen))
    is_as_ever = returns_nothing and len(chosen) == 1 and contrast is None
    if says_little or is_as_ever or set(chosen) <= other:
        return []
    return [
        Check(before=o.before, code=o.code, relation=o.relation, expected=o.expected, effect=o.effect) for o in chosen
    ]


def _is_bland(observation: Observation) -> bool:
    """Success, the framework's own refusal of a method, or a command that prints nothing."""
    if observation.role == "outcome":
        return observation.expected in ("200", "202", "204", "405", "0")
    return observation.code.endswith(".output") and observation.expected in _BLANK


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
    parts = [each for each in parts if not any(each.code.startswith(f"{other.code}[") for other in parts)]
    return parts[: 1 if parts and parts[0].relation in ("has", "lacks") else _MOST_PARTS]
