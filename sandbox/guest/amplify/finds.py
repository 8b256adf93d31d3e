"""Makes a test of a program: as short as it can be, with the assertions that are steady and that set it apart."""

from __future__ import annotations

import ast
import os
import string
import time
from collections import defaultdict
from typing import Callable, Iterator

from ..mutation.request import Edit
from ..mutation.swap import Source
from ..unit.assertions import literal
from ..unit.request import Goal
from .checks import checks
from .clock import Clock
from .observations import Observation
from .programs import expression, loads
from .request import Find
from .shrink import shrunk
from .trials import Runner, Trial

_MOST_STEPS = 8  # a longer test hides what it is about


class Maker:
    def __init__(self, runner: Runner, goals: frozenset[Goal], clock: Clock) -> None:
        self._runner = runner
        self._target = runner.target
        self._goals = goals
        self._clock = clock
        self._sources: dict[str, Source] = {}
        self._shown_by: dict[Observation, set[str]] = defaultdict(set)  # texts of pages, and their endpoints
        self._year = time.strftime("%Y")

    def notice(self, trial: Trial) -> None:
        for observation in trial.observations:
            if observation.relation == "has" and trial.entry:
                self._shown_by[observation].add(trial.entry)

    def shows_something(self, trial: Trial, contrast: list[Observation] | None) -> bool:
        return bool(checks(trial.observations, contrast, set()))

    def covering(self, first: Trial, gain: set[Goal], contrast: list[Observation] | None) -> Find | None:
        def holds(trial: Trial) -> bool:
            return not trial.fault and gain <= trial.reached and _shows_as_much(trial, first)

        return self._find(first, holds, contrast, gain, [])

    def killing(self, first: Trial, mutant: Edit) -> Find | None:
        """Raises NeedsFreshImport or SyntaxError if the mutant cannot be put in place."""
        file = str(self._target.stage / mutant["path"])
        if file not in self._sources:
            self._sources[file] = Source(file, self._target.loaded.get(file))
        with self._sources[file].swapped(mutant):
            mutated = self._runner.run(Trial(self._runner, first.program))
        differing = [each for each in first.observations if each not in mutated.observations]

        def holds(trial: Trial) -> bool:
            return trial.reached == first.reached and any(each in trial.observations for each in differing)

        if not differing or not self.shows_something(first, mutated.observations):
            return None
        return self._find(first, holds, mutated.observations, set(), [mutant])

    def _find(
        self,
        first: Trial,
        holds: Callable[[Trial], bool],
        contrast: list[Observation] | None,
        gain: set[Goal],
        killed: list[Edit],
    ) -> Find | None:
        short = shrunk(self._runner, first, holds, self._clock)
        if short is None or len(short.program.steps) > _MOST_STEPS:
            return None
        program = short.program
        again = self._runner.on_another_day(program)
        own_texts = [each for each in program.literals() if isinstance(each, str)]
        steady = [each for each in short.observations if each in again.observations]
        steady += _steady_beginnings(short.observations, again.observations, contrast)
        if self._year not in program.body(program.action):  # a default may have read the clock on import
            steady = [each for each in steady if self._year not in each.expected]
        if contrast is None:  # what several pages show is the site's frame
            steady = [each for each in steady if self._shown_by[each] <= {again.entry}]
        telling = {text for text in (*self._target.texts, *own_texts) if len(text) > 5 and " " in text.strip()}
        chosen = checks(steady, contrast, telling | {text for text in own_texts if len(text) > 3})
        if not chosen or again.fault or not gain <= again.reached:
            return None
        places = [*sorted(gain, key=str), *((mutant["path"], mutant["line"], None) for mutant in killed)]
        functions = [function for function in map(self._target.function_at, places) if function]
        # The wrapper that a decorator makes says less than the function that was called through it.
        subjects = [function.name for function in (*functions, *again.entered) if not function.is_nested]
        names = [*(function.name for function in again.entered), *subjects]
        callee = program.callee()
        called = [name for name in names if callee in (name.rpartition(".")[2], name.removesuffix(".__init__"))]
        is_indirect = not called and callee not in ("", "str", "repr", "len", "list", "run")
        texts = [text for check in chosen for text in (check["before"], check["code"], check["expected"])]
        read = {name for text in texts for name in loads(text)}
        return Find(
            host=program.host,
            is_unittest=hasattr(getattr(self._runner.hosts[program.host].item, "cls", None), "assertEqual"),
            steps=list(program.steps),
            action=program.action,
            without=[name for name in program.without if name not in read],
            checks=chosen,
            result=again.result_name,
            changes=[change for change in program.changes if change],
            subject=[*called, *subjects, functions[0].name][0],
            entry=again.entry or (callee if is_indirect else ""),
            reaches=sorted(again.reached & self._goals, key=str),
            kills=[mutant["id"] for mutant in killed],
        )


def _steady_beginnings(
    first: list[Observation], second: list[Observation], contrast: list[Observation] | None
) -> Iterator[Observation]:
    """As a link has, which ends in a new token each time. Only one that the other way through the code lacks."""
    others, contrasting = _texts(second), _texts(contrast or [])
    for code, text in _texts(first).items():
        shared = os.path.commonprefix([text, others.get(code, text)])  # noqa: RUF071
        beginning = shared.rstrip(string.ascii_letters + string.digits)
        is_apart = not contrasting.get(code, text).startswith(beginning)
        if shared != text and is_apart and (expected := literal(beginning)):
            yield Observation("part", code, "starts", expected)


def _texts(observations: list[Observation]) -> dict[str, str]:
    equal = [each for each in observations if each.relation == "==" and not each.before]
    values = {each.code: expression(each.expected) for each in equal}
    return {
        code: node.value
        for code, node in values.items()
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }


def _shows_as_much(trial: Trial, first: Trial) -> bool:
    """Without its set-up, a search would still come to the same branch, and find nothing."""

    def values(of: Trial) -> int:
        return sum(each.relation != "has" for each in of.observations)

    has_outcome = all(each in trial.observations for each in first.observations if each.role == "outcome")
    return has_outcome and values(trial) >= values(first)
