"""The search for branches. In each epoch the workers change known cases for a moment, then pool their finds."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from random import Random
from time import monotonic
from typing import Any, Iterable, Iterator

from . import kinds, samples, seeds, suspects
from .assertions import literal
from .cases import Call, Case, Kind, calls, spell, text_of, used
from .generator import ValueGenerator
from .names import resolve
from .request import Goal, Round
from .runner import Outcome, Runner
from .shrink import ReadingCost
from .state import Find, State
from .variation import Changer, distance, steered
from .workers import WORKERS, gather

_EPOCH = 0.8
_ENOUGH_RUNS = 800  # in an epoch
_MOST_FAILURES = 6  # of one goal in an epoch, before a worker stops trying to find a steady case for it
_MOST_SUSPECTS = 12
_QUOTED_WORD = re.compile(r"""(["'])([\w%.-]{1,20})\1""")
Message = Any  # a name, and what was found


class Explorer:
    def __init__(self, runner: Runner, state: State, goals: Iterable[Goal]) -> None:
        self.runner = runner
        self.state = state
        self.goals = set(goals)
        self.reading_cost = ReadingCost(runner.catalogue, state.corpus)
        self._failures: Counter[Any] = Counter()
        self._closest: dict[tuple[str, int], float] = {}
        self._queue: list[Case] = []
        self._end = 0.0

    def load_seeds(self, request: Round, stage: str, deadline: float) -> None:
        """Start from what people wrote."""
        sources = [("snippet", text) for text in request["snippets"]]
        if not self.state.epochs:
            sources += [("docstring", text) for text in seeds.docstrings(self.runner.catalogue) if ">>>" in text]
            sources += [("document", seeds.text_at(stage, path)) for path in request["documents"]]
            sources += [("code", seeds.text_at(stage, path)) for path in request["callers"]]
            sources += [("class", path) for path in self._foreign_classes()]
            self._quoted_options()
        batches = [sources[start::WORKERS] for start in range(WORKERS)]
        self._end = deadline
        for message in gather(batches, self._read, max(deadline - monotonic(), 0) + 1, deadline):
            self._merge(message)
        self.reading_cost = ReadingCost(self.runner.catalogue, self.state.corpus)

    def _quoted_options(self) -> None:
        """The words that a docstring quotes where it speaks of a parameter."""
        catalogue = self.runner.catalogue
        corpus = self.state.corpus
        for api in catalogue.entries:
            for param in api.params:
                doc = str(catalogue.live.get(api.label).__doc__)
                said = re.search(rf"(?m)^\s*(:param )?{param.name}\b.*(\n.*)?", doc)
                if not said:
                    continue
                for _, word in _QUOTED_WORD.findall(said[0]):
                    corpus.keep(f"{api.label} {param.name}", word)
                    corpus.written.add(spell(word))

    def _foreign_classes(self) -> list[str]:
        """Those from outside the repo that type hints ask for, and of which there are no samples."""
        catalogue = self.runner.catalogue
        hinted: set[Kind] = set()
        for api in catalogue.entries:
            for param in api.params:
                if param.typed:
                    hinted.update(param.kinds)
        paths = sorted(kind[1] for kind in hinted if kind[0] == "class")
        return [path for path in paths if not catalogue.is_ours(resolve(path)) and not samples.instances(path)][:5]

    def _read(self, sources: list[tuple[str, str]]) -> Iterator[Message]:
        for origin, text in sources:
            if origin == "class":
                yield from (("result", f"-> {text}", value) for value in samples.drawn(text))
                continue
            found: Iterable[seeds.Example] = ()
            if origin in ("docstring", "document"):
                found = seeds.documented(self.runner, text)
            elif origin in ("code", "snippet"):
                found = (seeds.Example(case, None) for case in seeds.in_code(self.runner, text))
                with suppress(SyntaxError, ValueError):
                    nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
                    yield "atoms", [node.value for node in nodes if type(node.value) in (str, int, float)][:2000]
            for example in found:
                if monotonic() > self._end:
                    return
                yield from self._example(example, origin)

    def _example(self, example: seeds.Example, origin: str) -> Iterator[Message]:
        outcome = self.runner.run(example.case)
        if not outcome.case or not calls(outcome.case):
            return
        agrees = suspects.agrees(example, outcome)
        # A document may mean another function of the same name, and an example may be of its day or its machine.
        if agrees is False and (origin != "docstring" or self.runner.catalogue.atoms[label_of(example.case)].varies):
            agrees = None
        if agrees:
            outcome = self._without_idle_steps(example, outcome)
        steady = self.runner.steady(outcome.case) if agrees is not None else None
        if steady and agrees is False:
            yield "wrong", frozenset(outcome.hit)
            yield "suspect", example.case[-1][1].api.label, suspects.against_example(example, outcome)
            return
        yield "seed", outcome.case, frozenset(outcome.touched), origin != "snippet" and not outcome.raises
        if steady:
            yield "example", Find(outcome.case, frozenset(steady.hit), 0, steady.lines, steady.returns, documented=True)

    def _without_idle_steps(self, example: seeds.Example, outcome: Outcome) -> Outcome:
        """What a document showed on the way need not be repeated."""
        for step in outcome.case[:-1]:
            if step[0] in used(outcome.case):
                continue
            shorter = example._replace(case=tuple(each for each in outcome.case if each is not step))
            tried = self.runner.run(shorter.case)
            if suspects.agrees(shorter, tried):
                outcome = tried
        return outcome

    def explore(self, deadline: float) -> None:
        state = self.state
        length = _EPOCH
        while monotonic() < deadline - 0.1:
            began = monotonic()
            before = len(state.best)
            runs = state.runs
            self._end = min(deadline, began + length)
            jobs = [state.epochs * WORKERS + number for number in range(WORKERS)]
            for message in gather(jobs, self._work, length + 1.5, deadline):
                self._merge(message)
            state.epochs += 1
            # Where calls are slow or the machine is busy, forks would take the time, and no gain means little.
            pace = min((state.runs - runs) / _ENOUGH_RUNS, 1)
            length = _EPOCH if pace == 1 else min(length * 2, 4 * _EPOCH)
            if len(state.best) > before:
                state.idle = 0.0
            else:
                state.idle += (monotonic() - began) * max(pace, 0.3)
            if state.idle > 2 and self.goals <= state.best.keys():
                return

    def shrink_finds(self, finds: list[Find], deadline: float) -> None:
        """Shrink each find for the goals that it is the best for. Several small cases may come of a large one."""
        best = self.state.best
        self._end = deadline

        def work(batch: list[Find]) -> Iterator[Message]:
            for find in batch:
                own = {goal for goal in find.hit if best.get(goal) is find}
                while own and monotonic() < deadline:
                    goal = min(own, key=lambda goal: (counts[goal], str(goal)))
                    small = self.find(
                        self.reading_cost.shrunk(find.case, partial(judge, goal), find.cost, 150, deadline)
                    )
                    own.discard(goal)
                    if small:
                        own -= small.hit
                    if small and small.cost < find.cost:
                        small.shrunk = True
                        yield "find", small
                yield "shrunk", [goal for goal in find.hit if best.get(goal) is find and not own]

        def judge(goal: Goal, case: Case, limit: float) -> float | None:
            outcome = self.runner.run(case)
            cost = self.cost(outcome) if goal in outcome.hit else None
            if cost is None or cost >= limit:
                return None
            find = self.find(case)
            if find and goal in find.hit and find.cost < limit:
                return find.cost
            return None

        counts = Counter(goal for find in finds for goal in find.hit)
        large = sorted((find for find in finds if not find.shrunk and not find.documented), key=lambda f: -f.cost)
        batches = [large[start::WORKERS] for start in range(WORKERS)]
        for message in gather(batches, work, max(deadline - monotonic(), 0) + 1, deadline):
            self._merge(message)

    def _merge(self, message: Message) -> None:
        state = self.state
        name, *given = message
        if name == "find":
            find = given[0]
            for goal in find.hit & self.goals:
                if goal not in state.best or find.cost < state.best[goal].cost:
                    state.best[goal] = find
            if not self.reading_cost.misfits(find.case):
                state.corpus.learn(find.case, written=False)
        elif name == "parent":
            case, touched = given
            if not touched <= state.touched:
                state.add_parent(case, touched)
        elif name == "seed":
            case, touched, written = given
            state.corpus.learn(case, written=written)
            if not touched <= state.touched or len(state.parents) < 300:
                state.add_parent(case, touched)
                self._queue.append(case)
        elif name == "shrunk":
            for goal in given[0]:
                state.best[goal].shrunk = True
        elif name == "example":
            given[0].cost = len(state.pending) / 10**6  # which keeps them in the order of their document
            state.pending.append(given[0])
        elif name == "result":
            state.corpus.keep(*given)
        elif name == "atoms":
            for value in given[0]:
                state.corpus.atoms.add(value)
        elif name == "wrong":
            state.wrong.append(given[0])
        elif name == "suspect":
            place, suspect = given
            known = state.suspects.get(place)
            if not known or len(str(suspect["lines"])) < len(str(known["lines"])):
                state.suspects[place] = suspect
        elif name == "avoided":
            state.avoided.setdefault(*given)
        elif name == "runs":
            state.runs += given[0]
            self._queue.clear()

    def _work(self, seed: int) -> Iterator[Message]:
        state = self.state
        runner = self.runner
        random = Random(seed)
        changer = Changer(ValueGenerator(runner.catalogue, state.corpus, random), runner)
        missed = {(path, line) for path, line, to in self.goals - state.best.keys() if to is not None}
        runner.tracer.watch(missed)
        finds = {id(find): (find.case, find.hit) for find in state.best.values()}
        pool = [*state.parents, *finds.values()]
        parents = [case for case, _ in pool]
        for path, line in missed:  # those that stand at a missed branch get more turns
            near = [case for case, touched in pool if (path, line, None) in touched]
            if near:
                parents += random.choices(near, k=max(len(pool) // len(missed), 3))
        self._queue = self._queue[seed % WORKERS :: WORKERS]
        runner.runs = 0
        while monotonic() < self._end and (runner.catalogue.entries or parents):
            if self._queue:
                case = self._queue.pop()
            elif not parents or random.random() < 0.2:
                case = changer.fresh(random.choice(runner.catalogue.entries))
            else:
                case = changer.changed(random.choice(parents))
            if self._failures[label_of(case)] > 2 and random.random() < 0.98:
                continue
            outcome = runner.run(case, probe=True)
            if outcome.fault:
                if outcome.fault == "does not return":
                    self._failures[label_of(case)] += 1
                if label_of(case) not in state.avoided:
                    yield self._merged("avoided", label_of(case), outcome.fault)
                continue
            novel = not outcome.touched <= state.touched
            if self._steer(case, novel or random.random() < 0.01) or novel:
                parents += [case] * 4
            for message in self._consider(case, outcome, novel):
                if message[0] == "find":
                    parents += [message[1].case] * 2
                yield self._merged(*message)
        yield "runs", runner.runs

    def _merged(self, *message: Any) -> Message:
        self._merge(message)
        return message

    def _steer(self, case: Case, anyway: bool) -> bool:
        """Whether the case came closer than any other to turning a comparison at a missed branch."""
        closer = False
        for path, line, left, right in self.runner.tracer.sightings:
            gap = distance(left, right)
            nearer = gap is not None and gap < self._closest.get((path, line), 1e300) * 0.9
            if nearer:
                self._closest[path, line] = gap or 0
                closer = True
            if (nearer or anyway) and len(self._queue) < 100:
                self._queue += steered(case, left, right)
        return closer

    def _consider(self, case: Case, outcome: Outcome, novel: bool) -> Iterator[Message]:
        state = self.state
        if novel:
            yield "parent", case, frozenset(outcome.touched)
            yield from self._results(outcome)
        if suspect := suspects.against_hints(self.runner, outcome):
            self._failures[suspect[0]] += 1
            if self._failures[suspect[0]] < 20 and len(state.suspects) < _MOST_SUSPECTS:
                yield ("suspect", *suspect)
        if not outcome.case:
            return
        if outcome.crashed:
            outcome = self.runner.run(outcome.case)
        cost = self.cost(outcome)
        if cost is None:
            return
        best = state.best
        gains = {goal for goal in outcome.hit & self.goals if goal not in best or cost < best[goal].cost - 0.1}
        gains = {goal for goal in gains if self._failures[goal] < _MOST_FAILURES}
        if not gains:
            return
        cost += self._idle_options(outcome)
        if not any(goal not in best or cost < best[goal].cost - 0.1 for goal in gains):
            return
        find = self.find(outcome.case)
        self._failures.update(gains - find.hit if find else gains)
        if find:
            yield "find", find

    def _results(self, outcome: Outcome) -> Iterator[Message]:
        """What one call returns may be what another needs."""
        step = outcome.case[0][1] if outcome.case else None
        if type(step) is Call and 0 in outcome.values and not self.reading_cost.misfits(outcome.case[:1]):
            value = outcome.values[0]
            kind: Any = kinds.of_value(value) if self.runner.catalogue.is_ours(type(value)) else ("",)
            if kind[0] == "class":
                yield "result", f"-> {kind[1]}", step
            elif type(value) is str and len(value) < 60:
                yield "result", "-> str", value

    def cost(self, outcome: Outcome) -> float | None:
        """None for what must not be pinned."""
        if not outcome.case or outcome.crashed or any(path <= outcome.hit for path in self.state.wrong):
            return None
        step = outcome.case[-1][1]
        if any(call.api.form == "operator" and call.receiver in call.args.values() for call in calls(outcome.case)):
            return None  # `a == a` shows nothing
        hinted = type(step) is Call and step.api.returns and not outcome.raises and not step.api.is_statement
        if hinted and not kinds.conforms(outcome.last, step.api.returns):
            return None
        return self.reading_cost.of_outcome(outcome) + min(self.state.unsteady[label_of(outcome.case)], 3)

    def find(self, case: Case) -> Find | None:
        if text_of(case) in self.state.rejected:
            return None
        outcome = self.runner.steady(case)
        if not outcome:
            return None
        cost = self.cost(outcome)
        if cost is None:
            return None
        cost += self._idle_options(outcome)
        return Find(outcome.case, frozenset(outcome.hit), cost, outcome.lines, outcome.returns)

    def _idle_options(self, outcome: Outcome) -> float:
        """A test of an option should give another result without it."""
        number, call = outcome.case[-1]
        shown = literal(outcome.last)
        if len(outcome.case) > 1 or type(call) is not Call or outcome.raises or shown is None:
            return 0
        given = [param.name for param in call.api.params if not param.required and param.name in call.args]
        cost = 0
        for name in given:
            without = self.runner.run(((number, call.without(name)),))
            if literal(without.last) == shown:
                cost += 3
        return cost


def label_of(case: Case) -> str:
    return next((call.api.label for call in reversed(calls(case))), "")
