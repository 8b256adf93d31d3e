"""What the search has found so far. It passes from round to round through the host, which never opens it."""

from __future__ import annotations

import base64
import pickle
import zlib
from collections import Counter
from dataclasses import dataclass, field

from .cases import Case, text_of
from .generator import Corpus
from .request import Goal, Line, Suspect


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

    @property
    def text(self) -> str:
        return text_of(self.case)


class State:
    def __init__(self) -> None:
        self.corpus = Corpus()
        self.parents: list[tuple[Case, frozenset[Goal]]] = []  # cases to change, and what each touches
        self.touched: set[Goal] = set()
        self.best: dict[Goal, Find] = {}  # the easiest case to read for each goal
        self.pending: list[Find] = []  # documented examples and killers, not yet tried on their own
        self.confirmed: dict[str, Find] = {}  # those that pass on their own and under other conditions, by text
        self.rejected: set[str] = set()
        self.unsteady: Counter[str] = Counter()  # by label
        self.avoided: dict[str, str] = {}
        self.suspects: dict[str, Suspect] = {}  # by place
        self.wrong: list[frozenset[Goal]] = []  # the paths of examples that contradict their documentation
        self.searches: dict[str, int] = {}  # how often each mutant was looked for
        self.epochs = 0
        self.runs = 0
        self.idle = 0.0

    def add_parent(self, case: Case, touched: frozenset[Goal]) -> None:
        self.parents.append((case, touched))
        self.touched |= touched

    def dumps(self) -> str:
        return base64.b64encode(zlib.compress(pickle.dumps(self), 1)).decode()

    @staticmethod
    def loads(text: str) -> State:
        return pickle.loads(zlib.decompress(base64.b64decode(text))) if text else State()
