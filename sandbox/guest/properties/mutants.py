"""Finds the mutants that a property kills, and the simplest inputs on which it does."""

from __future__ import annotations

import ast
import sys
from collections import Counter
from contextlib import suppress
from typing import Any, Iterator, Mapping, Sequence

from ..mutation.swap import NeedsFreshImport, Source, loaded_functions, swap
from ..unit.cases import spell
from .trials import BROKEN, ERRED, HELD, IDLE, Input, Law, Unfit, accepts, outcome, size

_SHORTEST, _LONGER = 25, 35  # inputs to try on each mutant
_MOST_EXAMPLES = 3
_MOST_STEPS = 30


class Mutants:
    def __init__(self, files: Mapping[str, str], mutants: Sequence[Any]) -> None:
        functions = loaded_functions()
        self._sources = {
            path: Source(file, functions.get(file, [])) for file, path in files.items() if file in functions
        }
        self._files = files
        self._mutants: list[tuple[Any, set[tuple[str, int]]]] = []
        for mutant in mutants:
            path = mutant["path"]
            if path in self._sources:
                lines = {(path, line) for line in self._sources[path].lines(mutant)}
                self._mutants.append((mutant, lines))
        self._changes: dict[str, Any] = {}

    def killed_by(self, law: Law, held: Sequence[Input]) -> dict[str, tuple[str, list[Input]]]:
        """By mutant: whether an assertion or an error showed it, and a few of the inputs on which one did."""
        reached = [(given, self._lines(law, given)) for given in held]
        found: dict[str, tuple[str, list[Input]]] = {}
        for mutant, lines in self._mutants:
            near = [given for given, hit in reached if hit & lines]
            if not near:
                continue
            changes = self._changes_of(mutant)
            if not changes:
                continue
            undo = swap(changes)
            with suppress(Unfit):
                for given in [*near[:_SHORTEST], *near[_SHORTEST :: len(near) // _LONGER + 1]]:
                    how = outcome(law, given)
                    if how in (BROKEN, ERRED):
                        first, shown = found.get(mutant["id"], (how, []))
                        found[mutant["id"]] = (BROKEN if BROKEN in (first, how) else how, [*shown, given])
            swap(undo)
        return found

    def examples(self, law: Law, kills: Mapping[str, list[Input]]) -> tuple[list[Input], set[str]]:
        """A few inputs to name in the test, so that what it kills does not depend on what Hypothesis draws."""
        chosen: list[Input] = []
        covered: set[str] = set()
        while len(chosen) < _MOST_EXAMPLES and (left := kills.keys() - covered):
            candidates: dict[str, Input] = {}
            counts: Counter[str] = Counter()
            for mutant in left:
                for given in kills[mutant]:
                    candidates[repr(given)] = given
                    counts[repr(given)] += 1
            best = candidates[min(counts, key=lambda key: (-counts[key], size(candidates[key])))]
            killed = {mutant for mutant in left if best in kills[mutant]}
            for _ in range(_MOST_STEPS):
                simpler = next((each for each in _simpler(best, law) if self._serves(law, each, killed)), None)
                if simpler is None:
                    break
                best = simpler
            chosen.append(best)
            covered |= killed
        return chosen, covered

    def _serves(self, law: Law, given: Input, mutants: set[str]) -> bool:
        with suppress(Unfit):
            if not accepts(law.premise, given) or outcome(law, given) != HELD:
                return False
            for mutant in mutants:
                undo = swap(self._changes[mutant])
                try:
                    if outcome(law, given) in (HELD, IDLE):
                        return False
                finally:
                    swap(undo)
            return True
        return False

    def _changes_of(self, mutant: Any) -> Any:
        if mutant["id"] not in self._changes:
            self._changes[mutant["id"]] = None
            with suppress(NeedsFreshImport, SyntaxError):
                self._changes[mutant["id"]] = self._sources[mutant["path"]].changes(mutant)
        return self._changes[mutant["id"]]

    def _lines(self, law: Law, given: Input) -> set[tuple[str, int]]:
        hit: set[tuple[str, int]] = set()

        def trace(frame: Any, *_: Any) -> Any:
            if path := self._files.get(frame.f_code.co_filename):
                hit.add((path, frame.f_lineno))
                return trace
            return None

        sys.settrace(trace)
        try:
            outcome(law, given)
        finally:
            sys.settrace(None)
        return hit


def _simpler(given: Input, law: Law) -> Iterator[Input]:
    """A known value is left as it is: it reads better than any part of it."""
    for name, code in given.items():
        smaller: list[Any] = []
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(code)
            if type(value).__name__ in ("str", "bytes", "list"):
                smaller = [value[:at] + value[at + 1 :] for at in range(len(value))]
            elif type(value) in (int, float):
                smaller = [type(value)(each) for each in (0, 1, 2, round(value), round(value, 1), int(value / 10))]
        if code not in law.given[name].known and "sampled_from" not in law.given[name].code:
            yield from ({**given, name: spell(each)} for each in smaller if len(spell(each)) < len(code))
