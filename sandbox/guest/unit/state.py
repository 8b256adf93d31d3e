"""What the search has found so far. It passes from round to round through the host, which never opens it."""

from __future__ import annotations

import base64
import pickle
import zlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .cases import Case, Kind, calls, label_of, text_of
from .corpus import Corpus
from .request import Goal, Line, Suspect

Message = Any  # from a worker: a name, and what was found
_MOST_SEEDS = 300
_MOST_HELPER_CALLS = 12  # of each


@dataclass(eq=False)
class Find:
    case: Case
    hit: frozenset[Goal]
    cost: float
    lines: list[Line]
    returns: str
    documented: bool = False
    shrunk: bool = False
    kills: set[str] = field(default_factory=set)  # pyright: ignore[reportUnknownVariableType]
    live: dict[int, Kind] = field(default_factory=dict)  # pyright: ignore[reportUnknownVariableType]
    refused: bool = False  # an argument of the wrong kind may be its point
    misfits: int = 0
    slight: bool = False  # it says so little that only a branch makes it worth a test
    garbled: bool = False  # it has a value that no person would write, or a part that makes no difference

    @property
    def is_poor(self) -> bool:
        return self.garbled or self.misfits > self.refused

    @property
    def text(self) -> str:
        return text_of(self.case)


class State:
    def __init__(self) -> None:
        self.corpus = Corpus()
        self.parents: list[tuple[Case, frozenset[Goal]]] = []  # cases to change, and what each touches
        self.near: dict[tuple[str, int], list[Case]] = {}  # more of them, by the missed branch that they stand at
        self.queue: list[Case] = []  # to try first
        self.helper_calls: list[Case] = []  # of private functions, for when public ones give no more
        self.helpers_heard: Counter[str] = Counter()
        self.called: set[str] = set()  # the labels of the calls that have worked
        self.touched: set[Goal] = set()
        self.best: dict[Goal, Find] = {}  # the easiest case to read for each goal
        self.pending: list[Find] = []  # documented examples and killers, not yet tried on their own
        self.confirmed: dict[str, Find] = {}  # those that pass on their own and under other conditions, by text
        self.rejected: set[str] = set()
        self.unsteady: Counter[str] = Counter()  # by label
        self.troubles: Counter[tuple[str, str]] = Counter()  # what came of the calls that gave no test, with labels
        self.suspects: dict[str, Suspect] = {}  # by place
        self.wrong: list[frozenset[Goal]] = []  # the paths of examples that contradict their documentation
        self.searches: dict[str, int] = {}  # how often each mutant was looked for
        self.rounds = 0
        self.epochs = 0
        self.runs = 0
        self.idle = 0.0

    @property
    def progress(self) -> int:
        """One for each goal that is reached, and one more if that is by a case which can be delivered."""
        return sum(2 - find.garbled for find in self.best.values())

    def add_parent(self, case: Case, touched: frozenset[Goal]) -> None:
        self.parents.append((case, touched))
        self.touched |= touched

    def merge(self, message: Message, goals: set[Goal]) -> None:
        name, *given = message
        if name == "find":
            self._add_find(given[0], goals)
        elif name == "parent":
            case, touched = given
            labels = {call.api.label for call in calls(case)}
            if not (touched <= self.touched and labels <= self.called):
                self.add_parent(case, touched)
        elif name == "touched":
            self.touched |= given[0]
        elif name == "called":
            self.called |= given[0]
        elif name == "seed" and (not given[1] <= self.touched or len(self.parents) < _MOST_SEEDS):
            self.add_parent(*given)
            self.queue.append(given[0])
        elif name == "helper":
            self.helpers_heard[label_of(given[0])] += 1
            if self.helpers_heard[label_of(given[0])] <= _MOST_HELPER_CALLS:
                self.helper_calls.append(given[0])
        elif name == "shrunk":
            for find in set(self.best.values()):
                find.shrunk |= find.text == given[0]
        elif name == "example":
            given[0].cost = len(self.pending) / 10**6  # which keeps them in the order of their document
            self.pending.append(given[0])
        elif name == "wrong":
            self.wrong.append(given[0])
        elif name == "suspect":
            place, suspect = given
            known = self.suspects.get(place)
            if not known or len(str(suspect["lines"])) < len(str(known["lines"])):
                self.suspects[place] = suspect
        elif name == "epoch":
            runs, troubles, near = given
            self.runs += runs
            self.troubles.update(troubles)
            self.near = {place: (self.near.get(place, []) + cases)[-12:] for place, cases in near.items()}
        else:
            self.corpus.merge(name, given)

    def _add_find(self, find: Find, goals: set[Goal]) -> None:
        for goal in find.hit & goals:
            if goal not in self.best or find.cost < self.best[goal].cost:
                self.best[goal] = find
        if not find.misfits and not find.garbled and find.lines[-1].get("check") != "raises":
            self.corpus.learn(find.case, written=False)

    def dumps(self) -> str:
        return base64.b64encode(zlib.compress(pickle.dumps(self), 1)).decode()

    @staticmethod
    def loads(text: str) -> State:
        return pickle.loads(zlib.decompress(base64.b64decode(text))) if text else State()
