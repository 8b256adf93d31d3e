"""One worker's turn of the search for branches: it changes known cases for a moment, and tells what it found."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import traceback
from collections import Counter
from random import Random
from time import monotonic, process_time
from typing import Any, Iterator

from . import files, kinds, suspects
from .cases import Call, Case, calls, label_of, text_of
from .frontier import Frontier, Place
from .generator import ValueGenerator
from .judge import Judge
from .overheard import overheard
from .request import Goal
from .runner import Outcome, Runner
from .state import Message, State
from .steer import distance, steered
from .variation import Changer

_MOST_FAILURES = 5  # of one goal, before the worker stops trying to find a better case for it
_MOST_SUSPECTS = 12
_MOST_STEERED = 4
_MOST_QUEUED = 60
_MOST_NEAR = 24  # cases at one missed branch
_BURST = 8  # cases in a row for one missed branch
_WAITING = {"does not return": 0.2, "sleeps": 0.01}  # seconds that the processor's clock may have missed
_WHOLE_REPO = 0.3  # the share of runs that are traced outside the target too
_POLISHING = 0.2  # of all runs
_WORTHWHILE = 0.6  # the least gain in cost; shrinking finds the smaller ones


class Epoch:
    def __init__(
        self, runner: Runner, state: State, judge: Judge, frontier: Frontier, goals: set[Goal], seed: int
    ) -> None:
        self._runner = runner
        self._state = state
        self._judge = judge
        self._frontier = frontier
        self._goals = goals
        self._random = Random(seed)
        self._generator = ValueGenerator(runner.catalogue, state.corpus, self._random)
        self._changer = Changer(self._generator, runner, frontier.is_wanted)
        self._failures: Counter[Any] = Counter()
        self._troubles: Counter[tuple[str, str]] = Counter()
        self._spent: Counter[str] = Counter()  # microseconds by label, and for all under ""
        self._calls: Counter[str] = Counter()
        self._polishing = 0  # runs spent on better cases for goals that have one
        self._paths = set(runner.catalogue.targets.values())
        self._told: set[Any] = set()
        self._steered: dict[Place, set[Any]] = {}  # from which values
        self._closest: dict[Place, float] = {}
        self._ways: set[int] = set()  # a hash of each set of arcs that a case has taken
        self._tidy_ways: set[int] = set()
        self._queue: list[Case] = []
        finds = {id(find): (find.case, find.hit) for find in state.best.values()}
        pool = [*state.parents, *finds.values()]
        self._parents = [case for case, _ in pool]
        self._near: dict[Place, list[Case]] = {}  # by missed branch
        for place in self._missed():
            standing = [case for case, touched in pool if (*place, None) in touched]
            chosen = self._random.sample(standing, min(len(standing), _MOST_NEAR // 2))
            self._near[place] = chosen + state.near.get(place, [])

    def _missed(self) -> list[Place]:
        missed = self._goals - self._state.best.keys()
        # What only a poor test reaches is still worth some turns.
        missed |= {goal for goal, find in self._state.best.items() if find.is_poor}
        slight = {goal for goal, find in self._state.best.items() if find.slight}
        self._frontier.miss(missed | set(self._random.sample(list(slight), len(slight) // 8)))
        return sorted({(path, line) for path, line, to in missed if to is not None})

    def work(self, queue: list[Case], end: float) -> Iterator[Message]:
        self._queue = queue
        self._runner.runs = 0
        while monotonic() < end and (self._runner.catalogue.entries or self._parents):
            try:
                for case in self._next_cases():
                    for message in self._try(case):
                        self._state.merge(message, self._goals)
                        yield message
                    if monotonic() > end:
                        break
            except Exception:  # a value that cannot be looked at must not stop the rest
                self._failures[""] += 1
                if self._failures[""] == 1:
                    yield "error", traceback.format_exc()
        sample = {place: cases[-4:] for place, cases in self._near.items()}
        yield "epoch", self._runner.runs, self._troubles, sample

    def _next_cases(self) -> Iterator[Case]:
        random, catalogue = self._random, self._runner.catalogue
        places = [place for place, cases in self._near.items() if cases]
        roll = random.random()
        self._generator.focus = None
        self._runner.tracer.watch(())
        if self._queue and roll < 0.7:
            for _ in range(min(len(self._queue), _BURST)):
                yield self._queue.pop()
        elif catalogue.entries and (not self._parents or random.random() < 0.15):
            for _ in range(_BURST):
                entries = catalogue.outer if catalogue.outer and random.random() < 0.15 else catalogue.entries
                yield self._changer.fresh(entries)
        elif places and random.random() < 0.6:
            place = random.choice(places)
            self._generator.focus = self._frontier.atoms(place)
            self._runner.tracer.watch([place])
            near = self._near[place]
            for _ in range(_BURST):
                yield self._changer.changed(random.choice(near), random.choice(self._parents or near))
        else:
            for _ in range(_BURST):
                yield self._changer.changed(random.choice(self._parents), random.choice(self._parents))

    def _try(self, case: Case) -> Iterator[Message]:
        state = self._state
        if self._is_too_slow(label_of(case)):
            return
        began = process_time()
        scope = "repo" if self._random.random() < _WHOLE_REPO else "target"
        outcome = self._runner.run(case, probe=True, scope=scope)
        self._spend(outcome, process_time() - began)
        self._steer(case, anyway=self._random.random() < 0.05)
        if moved := files.relocated(case, outcome.looked):
            yield from (("path", key) for key in set(files.path_parameters(case, outcome.looked)) - state.corpus.paths)
            case, outcome = moved, self._runner.run(moved)
        if outcome.fault or outcome.crashed:
            self._troubles[outcome.ended_in, outcome.fault or _failure(outcome.error)] += 1
        if outcome.fault:
            return
        case = outcome.crashed or outcome.case
        # A call that takes only known lines may still make a new class of object, or give it a new state.
        labels = set() if outcome.error else {call.api.label for call in calls(case)} - state.called
        new = outcome.touched - state.touched
        if labels or any(path in self._paths for path, _, _ in new) or (new and self._random.random() < 0.5):
            yield from self._novel(case, outcome)
            yield "called", labels
        elif new:
            yield "touched", new
        self._note_way(case, outcome)
        if suspect := suspects.against_hints(self._runner, outcome):
            self._failures[suspect[0]] += 1
            if self._failures[suspect[0]] < 20 and len(state.suspects) < _MOST_SUSPECTS:
                yield ("suspect", *suspect)
        if outcome.case and not outcome.crashed:
            yield from self._consider(outcome)
        elif outcome.case and not outcome.hit & self._goals <= state.best.keys():
            yield from self._consider(self._runner.run(outcome.case))

    def _spend(self, outcome: Outcome, seconds: float) -> None:
        for label in (outcome.ended_in, ""):
            self._spent[label] += int((seconds + _WAITING.get(outcome.fault, 0)) * 10**6) + 1
            self._calls[label] += 1

    def _is_too_slow(self, label: str) -> bool:
        """A slow function gets fewer turns, so that it leaves time for the others."""
        spent, calls = self._spent, self._calls
        if not label or calls[label] == calls[""] or spent[label] * 4 < spent[""]:
            return False
        usual = (spent[""] - spent[label]) / (calls[""] - calls[label])
        return bool(calls[label]) and self._random.random() > 6 * usual * calls[label] / spent[label]

    def _novel(self, case: Case, outcome: Outcome) -> Iterator[Message]:
        yield "parent", case, frozenset(outcome.touched)
        self._parents += [case] * 3
        if not outcome.error and not any(self._judge.reading_cost.misfits(case)):
            yield from self._results(outcome)
            for message in overheard(self._runner, case, written=False):
                told = text_of(message[1]) if message[0] == "helper" else message[1:3]
                if told not in self._told:
                    self._told.add(told)
                    yield message
        reached = [place for place in self._near if (*place, None) in outcome.touched]
        self._runner.tracer.watch(self._random.sample(reached, min(len(reached), 8)))
        self._runner.run(case, probe=True)
        self._steer(case, anyway=True)

    def _note_way(self, case: Case, outcome: Outcome) -> None:
        """A case that comes to a missed branch by a new way may bring another state to it."""
        way = hash(frozenset(outcome.touched & self._goals))
        if way in self._tidy_ways or (outcome.crashed and self._random.random() < 0.7):
            return
        # What comes of a garbled case is mostly garbled too, so a tidy one is welcome on a known way.
        if not self._is_garbled(case):
            self._tidy_ways.add(way)
        elif way in self._ways:
            return
        self._ways.add(way)
        for place, near in self._near.items():
            if (*place, None) in outcome.touched:
                if len(near) >= _MOST_NEAR:  # of two, the garbled or longer one makes room
                    rivals = self._random.sample(near, 2)
                    near.remove(max(rivals, key=lambda rival: (self._is_garbled(rival), len(rival))))
                near.append(case)

    def _is_garbled(self, case: Case) -> bool:
        return self._judge.reading_cost.plausibility.is_garbled(case, refused=False)

    def _steer(self, case: Case, *, anyway: bool) -> None:
        """On from a case that came closer than any other to turning a comparison at a missed branch."""
        for path, line, left, right in self._runner.tracer.sightings:
            gap = distance(left, right)
            nearer = gap is not None and gap < self._closest.get((path, line), 1e300) * 0.9
            if nearer:
                self._closest[path, line] = gap or 0
                self._near.get((path, line), []).append(case)
            tried = self._steered.setdefault((path, line), set())
            is_new = type(left) in (str, int) and len(tried) < _MOST_STEERED and left not in tried
            if (nearer or anyway or is_new) and len(self._queue) < _MOST_QUEUED:
                tried.update([left] if is_new else ())
                self._queue += steered(case, left, right, self._generator)

    def _consider(self, outcome: Outcome) -> Iterator[Message]:
        best = self._state.best
        hit = outcome.hit & self._goals
        runs = self._runner.runs
        is_known = hit <= best.keys()
        if is_known and any(best[goal].garbled for goal in hit):
            is_known = self._is_garbled(outcome.case)
        if not hit or (is_known and (self._polishing > runs * _POLISHING or self._random.random() < 0.6)):
            return
        cost = self._judge.cost(outcome)
        if cost is None:
            return
        gains = {goal for goal in hit if goal not in best or cost < best[goal].cost - _WORTHWHILE}
        settled = {goal for goal in gains if goal in best and not best[goal].garbled}
        gains = {goal for goal in gains if self._failures[goal] < (_MOST_FAILURES if goal in settled else 20)}
        if not gains:
            return
        find = self._judge.find(outcome.case)
        self._polishing += is_known * (self._runner.runs - runs)
        if not find:
            self._troubles[outcome.ended_in, "gives nothing that can be checked and is the same on every run"] += 5
        won = {
            goal for goal in gains if find and goal in find.hit and (goal not in best or find.cost < best[goal].cost)
        }
        self._failures.update(gains - won)
        if find and won:
            is_new = not won <= (best.keys() if find.garbled else settled)
            self._parents.append(find.case)
            yield "find", find
            if is_new:
                self._near = {place: self._near.get(place, []) for place in self._missed()}

    def _results(self, outcome: Outcome) -> Iterator[Message]:
        """What one call returns may be what another needs."""
        step = outcome.case[0][1]
        value = outcome.values[outcome.case[0][0]]
        kind = kinds.of_value(value)
        if type(step) is Call and kind[0] == "class" and self._runner.catalogue.is_ours(type(value)):
            yield "result", f"-> {kind[1]}", step
        if type(outcome.last) is str and len(outcome.last) < 60:
            yield "result", "-> str", outcome.last


def _failure(error: BaseException | None) -> str:
    try:
        said = str(error).strip().partition("\n")[0][:100].rstrip(".")
    except Exception:
        said = ""
    return f"fails with {type(error).__name__}" + (f" ({said})" if said else "")
