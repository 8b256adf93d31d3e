"""Decides whether a case may become a test, and how good a test it would be."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

from pathlib import Path
from typing import Any

from . import files, kinds
from .assertions import EMPTY
from .cases import (
    Call,
    Case,
    Code,
    Kind,
    Lambda,
    Ref,
    all_parts,
    calls,
    label_of,
    rewritten,
    spell,
    text_of,
    used,
    with_step,
)
from .cost import MISFIT, ReadingCost
from .request import Line, plain
from .runner import Outcome, Runner
from .shrink import Shrinker
from .state import Find, State

_DULL = 4  # for a result that is empty, or just what went in
_RAISING = 9  # so that an error is chosen only for what nothing else reaches
_UNFIT = 30  # for what is only kept to be changed further
_MOST_CALLS = 3
_WORKING_FOLDER = str(Path.cwd())
_SIZED = (str, list, tuple, dict, bytes, set)


class Judge:
    def __init__(self, runner: Runner, state: State) -> None:
        self._runner = runner
        self._state = state
        self.reading_cost = ReadingCost(runner.catalogue, state.corpus)
        self._plausibility = self.reading_cost.plausibility
        self.shrinker = Shrinker(self.reading_cost, state.corpus)

    def cost(self, outcome: Outcome) -> float | None:
        """None for what must not be pinned."""
        case = outcome.case
        if not case or outcome.crashed or any(path <= outcome.hit for path in self._state.wrong):
            return None
        step = case[-1][1]
        if type(step) is not Call:
            return None
        hinted = step.api.returns and not outcome.raises and not step.api.is_statement
        if hinted and not kinds.conforms(outcome.last, step.api.returns):
            return None
        if files.relocated(case, outcome.looked):
            return None  # it depends on what the working folder holds
        misfits = self.misfits(case, _live_kinds(outcome), _refuses_type(outcome))
        if misfits is None:
            return None
        cost = self.reading_cost.of_case(case) + MISFIT * misfits + min(self._state.unsteady[label_of(case)], 3)
        if misfits > 1 or self._plausibility.is_garbled(case, refused=outcome.raises):
            cost += _UNFIT
        if any(not path.startswith("/") or path.startswith(_WORKING_FOLDER) for path in outcome.looked):
            cost += _DULL  # what it finds there may differ on another machine
        if outcome.raises:
            return cost + _RAISING
        size = len(outcome.last) if type(outcome.last) in _SIZED else 0
        if _reports_error(outcome.last):
            cost += _DULL
        return cost + _DULL * _dullness(outcome) + 0.01 * size

    def misfits(self, case: Case, live: dict[int, Kind], refused: bool) -> int | None:
        """None if an argument is surely of the wrong type, unless it is there to be `refused`."""
        found = list(self.reading_cost.misfits(case, live))
        sure = [call for call, is_sure in found if is_sure]
        if sure and not (refused and len(found) == 1 and sure[0] is case[-1][1]):
            return None
        return len(found) + sum(call.receiver in call.args.values() for call in calls(case) if call.receiver)

    def find(self, case: Case) -> Find | None:
        case = tuple((number, _without_defaults(step)) for number, step in case)
        if text_of(case) in self._state.rejected:
            return None
        outcome = self._runner.steady(case)
        cost = self.cost(outcome) if outcome else None
        if not outcome or cost is None:
            return None
        idle_steps = self._idle_steps(outcome)
        hollow = not outcome.raises and (outcome.no_effect or _says_nothing(outcome))
        by_repr = any(line.get("code", "").startswith("repr(") for line in outcome.lines)
        by_repr = by_repr and outcome.case[-1][1].api.head != "__repr__"  # which is seldom what the code is for
        is_pointless = bool(by_repr or idle_steps) or self._has_idle_option(outcome) or self._has_idle_argument(outcome)
        cost += _DULL * hollow + _UNFIT * is_pointless
        live = _live_kinds(outcome)
        refused = _refuses_type(outcome)
        find = Find(outcome.case, frozenset(outcome.hit), cost, outcome.lines, outcome.returns)
        find.live, find.refused = live, refused
        find.misfits = self.misfits(outcome.case, live, refused) or 0
        find.garbled = is_pointless or self._plausibility.is_garbled(outcome.case, refused=outcome.raises)
        unfinished = isinstance(outcome.error, NotImplementedError)
        is_hash = outcome.case[-1][1].api.head == "__hash__"
        is_made = outcome.case[-1][1].api.label == outcome.returns and "." in outcome.lines[-1].get("code", "")[:4]
        find.slight = bool(hollow or is_made or unfinished or is_hash)
        return find

    def stands_alone(self, find: Find) -> bool:
        """Whether it makes sense with no branch to speak for it: an ordinary call of the target's public code."""
        last = calls(find.case)[-1].api
        is_direct = self._runner.catalogue.is_of_target(last) and last.label not in self._runner.catalogue.helpers
        is_sound = not find.garbled and not find.misfits and len(calls(find.case)) <= _MOST_CALLS
        return is_direct and is_sound and self._plausibility.is_ordinary(find.case)

    def _has_idle_option(self, outcome: Outcome) -> bool:
        """A test of an option should give another result without it."""
        for index, (_, call) in enumerate(outcome.case):
            for param in call.api.params if type(call) is Call else ():
                if not param.required and param.name in call.args:
                    without = with_step(outcome.case, index, call.without(param.name))
                    if self._ends_alike(without, outcome):
                        return True
        return False

    def _has_idle_argument(self, outcome: Outcome) -> bool:
        """A function that is passed should be called, a list's texts be read, and a word not be taken for a list."""
        *earlier, (_, call) = outcome.case
        for name, given in call.args.items() if outcome.last and type(outcome.last) in _SIZED else ():
            value = dict(earlier).get(given.number) if type(given) is Ref else given
            if type(value) is Lambda:
                other = Lambda(value.names, Code("1 / 0", ("any",)))
            elif type(value) is list and spell(value) not in self._state.corpus.written:
                other = rewritten(value, lambda part: part + "s" if type(part) is str else part)
            elif type(value) is str and len(value) > 1 and not self._takes_text(call, name):
                other = list(value)
            else:
                continue
            changed = with_step(outcome.case, len(earlier), call.given(name, other))
            if spell(other) != spell(value) and self._ends_alike(changed, outcome):
                return True
        return False

    def _takes_text(self, call: Call, name: str) -> bool:
        param = next(each for each in call.api.params if each.name == name)
        return kinds.STR in self._state.corpus.expected(call.api, param)

    def _ends_alike(self, case: Case, outcome: Outcome) -> bool:
        ending = _ending(outcome)
        return _ending(self._runner.run(case, write=True, scope="nothing"))[-len(ending) :] == ending

    def _idle_steps(self, outcome: Outcome) -> int:
        """A step should be checked itself, or make a difference to what is checked at the end."""
        case = outcome.case
        needed = used(case)
        count = 0
        for index, (number, _) in enumerate(case[:-1]):
            if number not in needed:
                without = self._runner.run(case[:index] + case[index + 1 :], write=True, scope="nothing")
                count += without.lines[-1:] == outcome.lines[-1:]
        return count


def _without_defaults(step: Any) -> Any:
    for param in step.api.params if type(step) is Call else ():
        is_default = param.name in step.args and spell(step.args[param.name]) == param.default
        if is_default and not param.required and not any(each.style in ("*", "position") for each in step.api.params):
            step = step.without(param.name)
    return step


def _ending(outcome: Outcome) -> list[tuple[str | None, str | None]]:
    return [(line.get("expected"), line.get("message")) for line in outcome.lines if "check" in line]


def _live_kinds(outcome: Outcome) -> dict[int, Kind]:
    needed = used(outcome.case) if len(outcome.case) > 1 else ()
    return {number: kinds.of_value(value) for number, value in outcome.values.items() if number in needed}


def _refuses_type(outcome: Outcome) -> bool:
    """Whether it ends in an error, or in an operator's answer to a stranger."""
    return outcome.raises or outcome.case[-1][1].api.head in ("__eq__", "__ne__")


def _reports_error(result: Any) -> bool:
    """Some code returns its errors."""
    items = result if type(result) in (list, tuple) else [result]
    return any(type(item).__name__.endswith("Error") for item in items)


def _dullness(outcome: Outcome) -> float:
    last: Any = outcome.last
    step = outcome.case[-1][1]
    if any(kind[0] == "argv" for param in step.api.params for kind in param.kinds):
        return 1 if getattr(last, "exit_code", last) else 0
    if last is None:
        return 1 if step.api.answers and not step.api.is_statement else 0.3
    if type(last) in (bool, int):
        return 0 if last else 0.5
    if type(last) not in _SIZED:
        return 0
    if not last:
        return 1
    return 0.5 if any(type(each) is type(last) and each == last for each in step.args.values()) else 0


def _says_nothing(outcome: Outcome) -> bool:
    """Whether all that it expects is empty, or is what a constructor was given."""
    checks: list[Line] = [line for line in outcome.lines if "check" in line]
    expected = {plain(line.get("expected", "")) for line in checks} - {*EMPTY, "0"}
    call = outcome.case[-1][1]
    if call.api.form == "get" or (call.api.returns and call.api.label.endswith(outcome.returns or "?")):
        expected -= {spell(part) for part in all_parts(outcome.case)}
    is_command = outcome.last is None and not outcome.no_effect
    return not expected and not is_command
