"""The search for inputs that tell a mutant from the original. The mutant lives in a process of its own."""

from __future__ import annotations

import ast
import importlib
import math
import re
import sys
from contextlib import suppress
from random import Random
from time import monotonic
from typing import Any, Iterator

from ..forks import Fork, Parent
from ..mutation.child import load_instead
from ..mutation.swap import NeedsFreshImport, Source, swap
from .atoms import Atoms
from .branches import Explorer
from .cases import Case
from .generator import ValueGenerator
from .names import resolve
from .request import Line
from .state import Find
from .steer import steered
from .variation import Changer
from .workers import WORKERS, Worker, gather

_FIRST_TRIES = 60  # each later look at a mutant makes three times as many
_MOST_TRIES = 5000
_STRING_OR_NUMBER = re.compile(r"""r?"[^"]*"|r?'[^']*'|\b\d+(?:\.\d+)?""")


class MutantSearch:
    def __init__(self, explorer: Explorer, mutants: list[Any]) -> None:
        self._explorer = explorer
        self._runner = explorer.runner
        self._state = explorer.state
        self._mutants = {mutant["id"]: mutant for mutant in mutants}
        files = {path: file for file, path in self._runner.catalogue.targets.items()}
        paths = {mutant["path"] for mutant in mutants}
        self._sources = {path: Source(files[path]) for path in paths}

    def alive(self) -> list[str]:
        dead: set[str] = set()
        for find in [*self._state.confirmed.values(), *self._state.pending]:
            dead |= find.kills
        return [name for name in self._mutants if name not in dead]

    def search(self, deadline: float) -> None:
        state = self._state
        while (alive := self.alive()) and monotonic() < deadline - 0.1:
            began = monotonic()
            gained = False
            batch = sorted(alive, key=lambda name: state.searches.get(name, 0))[: WORKERS * 12]
            for name, find, runs in gather(batch, lambda name: self._search_one(name, deadline), 8, deadline):
                state.runs += runs
                if not runs:  # a search's first message
                    state.searches[name] = state.searches.get(name, 0) + 1
                if find:
                    self._note_kill(find, name)
                    gained = True
            state.idle = 0.0 if gained else state.idle + monotonic() - began

    def _note_kill(self, find: Find, name: str) -> None:
        state = self._state
        pending = next((each for each in state.pending if each.text == find.text), None)
        known = pending or state.confirmed.get(find.text)
        if known:
            known.kills.add(name)
        else:
            find.kills.add(name)
            state.pending.append(find)

    def _mutated_process(self, name: str) -> Worker:
        mutant = self._mutants[name]
        source = self._sources[mutant["path"]]

        def serve(parent: Parent) -> None:
            try:
                swap(source.changes(mutant))
            except NeedsFreshImport:
                load_instead(source.file, lambda: source.text(mutant))
                self._import_again()
            except SyntaxError:
                pass
            with suppress(EOFError):
                while True:
                    parent.send(self._runner.holds(parent.receive()))

        return Worker(serve, own_group=False)

    def _import_again(self) -> None:
        catalogue = self._runner.catalogue
        for name, module in list(sys.modules.items()):
            if getattr(module, "__dict__", {}).get("__file__") in catalogue.sources:
                del sys.modules[name]
        resolve.cache_clear()
        for module in catalogue.modules:
            with suppress(Exception):
                importlib.import_module(module.__name__)

    def _search_one(self, name: str, deadline: float) -> Iterator[tuple[str, Find | None, int]]:
        judge = self._explorer.judge
        runner = self._runner
        turn = self._state.searches.get(name, 0)
        yield name, None, 0
        runner.runs = 0
        end = min(deadline, monotonic() + 0.3 * 2 ** min(turn, 3))
        with self._mutated_process(name) as mutated, suppress(EOFError, OSError):

            def exposes(case: Case, limit: float = math.inf) -> float | None:
                if not judge.reading_cost.plausibility.is_ordinary(case):
                    return None
                outcome = runner.run(case, write=True)
                cost = judge.cost(outcome) if outcome.lines else None
                if cost is None or cost >= limit or _passes(mutated, outcome.lines):
                    return None
                find = judge.find(case)
                if not find or not judge.stands_alone(find) or _passes(mutated, find.lines):
                    return None
                return cost

            for case in self._candidates(name, Random(f"{name} {turn}"), min(_FIRST_TRIES * 3**turn, _MOST_TRIES)):
                cost = exposes(case)
                if cost is not None:
                    smallest = judge.shrinker.shrunk(case, exposes, cost, 120, monotonic() + 2)
                    yield name, judge.find(smallest), runner.runs
                    return
                if monotonic() > end:
                    break
        yield name, None, runner.runs or 1

    def _candidates(self, name: str, random: Random, tries: int) -> Iterator[Case]:
        mutant = self._mutants[name]
        state = self._state
        runner = self._runner
        path = mutant["path"]
        line = runner.tracer.statement_at(path, mutant["line"])
        finds = sorted({*state.confirmed.values(), *state.pending, *state.best.values()}, key=lambda find: find.cost)
        pool = [*((find.case, find.hit) for find in finds), *state.parents]
        parents = [case for case, touched in pool if (path, line, None) in touched]
        inside = bool(parents)
        if not inside:  # a default, a constant or a table; or code that nothing has reached
            lines = {(path, each, None) for each in self._sources[path].function_lines(mutant)}
            parents = [case for case, touched in pool if lines & touched] or [case for case, _ in pool]
            random.shuffle(parents)
        yield from parents[: tries // 2]
        generator = ValueGenerator(runner.catalogue, state.corpus, random)
        generator.focus = _atoms(self._sources[path].text(mutant, mutant["line"], mutant["end_line"]), mutant)
        changer = Changer(generator, runner)
        runner.tracer.watch([(path, line)])
        queue: list[Case] = []
        if not parents:
            return
        for _ in range(tries):
            case = queue.pop() if queue else changer.changed(random.choice(parents))
            outcome = runner.run(case, probe=True)
            if outcome.crashed or (inside and (path, line, None) not in outcome.hit) or not outcome.case:
                continue
            if not queue and random.random() < 0.3:  # toward the boundary of the mutant's own comparison
                for *_, left, right in runner.tracer.sightings[:2]:
                    queue += steered(outcome.case, left, right, generator)
                del queue[8:]
            if random.random() < 0.1 and not any(self._explorer.judge.reading_cost.misfits(case)):
                parents.append(outcome.case)
            yield outcome.case

    def credit(self, deadline: float) -> None:
        """Try each mutant that has a killer, in a new process, on all the tests that may be delivered."""
        finds = [find for find in self._state.confirmed.values() if find.kills]

        def work(name: str) -> Iterator[tuple[str, list[int]]]:
            mutant = self._mutants[name]
            goal = mutant["path"], self._runner.tracer.statement_at(mutant["path"], mutant["line"]), None
            with self._mutated_process(name) as mutated, suppress(EOFError, OSError):
                near = [at for at, find in enumerate(finds) if name in find.kills or goal in find.hit]
                yield name, [at for at in near if not _passes(mutated, finds[at].lines)]

        for name, killers in gather(sorted({name for find in finds for name in find.kills}), work, 5, deadline):
            for at, find in enumerate(finds):
                find.kills = find.kills | {name} if at in killers else find.kills - {name}


def _passes(mutated: Fork, lines: list[Line]) -> bool:
    mutated.send(lines)
    return mutated.receive(3)


def _atoms(text: str, mutant: Any) -> Atoms:
    """The constants on the mutant's own lines."""
    atoms = Atoms()
    for token in _STRING_OR_NUMBER.findall(f"{mutant['old']}\n{text}"):
        with suppress(SyntaxError, ValueError):
            atoms.add(ast.literal_eval(token))
    return atoms
