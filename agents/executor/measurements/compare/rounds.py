"""Takes the two trees in turn: each searches for inputs, each tries the other's, and both confirm what differs."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from .....sandbox.guest.compare.request import Break, Subject
from ...project import Project
from .instrument import Marks
from .outcomes import Outcome, Pair

_MOST_KINDS = 4  # of difference that are confirmed for one function
_CONFIRMED_OF_A_KIND = (2, 25)  # in each round
_CONFIRMING_SECONDS = 30.0


class Ran(BaseModel):
    kind: Literal["test"]
    test: str  # empty for what ran at import
    status: str
    marks: set[int]


class Broken(BaseModel):
    kind: Literal["break"]
    function: str
    called: bool
    failed: str  # the first test that did


class Searched(BaseModel):
    kind: Literal["searched"]
    function: str


Message = Outcome | Ran | Broken | Searched
_MESSAGE = TypeAdapter[Message](Annotated[Message, Field(discriminator="kind")])


@dataclass
class Side:
    tree: str  # instrumented
    marks: Marks
    outcomes: list[Outcome] = field(default_factory=list[Outcome])
    tests: dict[str, Ran] = field(default_factory=dict[str, Ran])
    breaks: dict[str, Broken] = field(default_factory=dict[str, Broken])
    searched: set[str] = field(default_factory=set[str])  # functions for which the search had its time

    def reaching(self) -> list[str]:
        """The tests that ran marked code."""
        return [test for test, ran in self.tests.items() if test and ran.marks]


@dataclass
class Comparison:
    agreeing: list[Pair] = field(default_factory=list[Pair])
    differing: list[Pair] = field(default_factory=list[Pair])  # confirmed, the plainest first
    doubtful: list[Pair] = field(default_factory=list[Pair])  # seen to differ once, or not steady enough to tell


class Rounds:
    def __init__(self, project: Project, subjects: dict[str, Subject], seconds: float) -> None:
        self._project = project
        self._subjects = subjects
        self._seconds = seconds
        self._clock = float(int(time.time()))

    def search(self, old: Side, new: Side, tests: Sequence[str], how: Literal["nearby", "wide"]) -> list[Pair]:
        """`tests` are node ids or files, and none means the whole suite."""
        self.survey(new, tests, seeds=None, search=how)
        tried = [outcome for outcome in new.outcomes if not outcome.recorded]
        seeds = list(dict.fromkeys(outcome.seed for outcome in tried))
        reaching = new.reaching()
        if not reaching and not seeds:
            return []
        more = {"survey": reaching, "seeds": [seed.model_dump() for seed in seeds], "trials": _trials(tried)}
        self._seconds *= 2  # it has the new side's trials to make, and then its own
        old_search = how if how == "wide" else "none"
        self._ask(old, [*reaching, *(seed.test for seed in seeds)], "the old code", search=old_search, **more)
        known = {outcome.trial for outcome in tried}
        extra = [outcome for outcome in old.outcomes if not outcome.recorded and outcome.trial not in known]
        if any(outcome.answered for outcome in extra):
            self.repeat(new, [outcome for outcome in extra if outcome.answered], "the new code")
        return pairs_of(old.outcomes, new.outcomes)

    def survey(self, side: Side, tests: Sequence[str], **more: object) -> None:
        self._ask(side, tests or None, "the tests' calls", survey=None, **more)

    def repeat(self, side: Side, like: Sequence[Outcome], what: str, **more: object) -> list[Outcome]:
        seeds = sorted({outcome.seed for outcome in like}, key=lambda seed: (seed.test, seed.function, seed.number))
        more |= {"seeds": [seed.model_dump() for seed in seeds], "trials": _trials(like)}
        return self._ask(side, [seed.test for seed in seeds], what, **more)

    def try_breaks(self, side: Side, breaks: Sequence[Break]) -> None:
        self._ask(side, [test for each in breaks for test in each["tests"]], "broken code", breaks=list(breaks))

    def confirm(self, old: Side, new: Side, pairs: Sequence[Pair]) -> Comparison:
        """A difference counts if each side, twice and in fresh processes, does again what it did."""
        kinds: dict[object, list[Pair]] = {}
        for pair in sorted(pairs, key=_plainness):
            if pair.differing:
                edits = frozenset(old.marks.edits_of(pair.old.marks) | new.marks.edits_of(pair.new.marks))
                kinds.setdefault((pair.function, pair.new.recorded, edits, pair.differing), []).append(pair)
        found = Comparison(agreeing=[pair for pair in pairs if not pair.differing])
        self._seconds = _CONFIRMING_SECONDS
        waiting = list(kinds.values())
        # A few of each kind first. Those that differed only through an earlier trial must not hide the rest.
        for most in _CONFIRMED_OF_A_KIND:
            waiting = self._confirm(old, new, waiting, most, found)
        found.doubtful += [pair for alike in waiting for pair in alike]
        return found

    def _confirm(self, old: Side, new: Side, kinds: list[list[Pair]], most: int, found: Comparison) -> list[list[Pair]]:
        """Returns the pairs that are still open."""
        counts = Counter[str]()
        chosen: list[Pair] = []
        for alike in kinds:
            counts[alike[0].function] += 1
            if counts[alike[0].function] <= _MOST_KINDS:
                chosen += alike[:most]
        if not chosen:
            return kinds
        olds = self.repeat(old, [pair.new for pair in chosen], "a difference again", alone=True)
        news = self.repeat(new, [pair.new for pair in chosen], "a difference again", alone=True)
        again = {pair: _again(pair, olds, news) for pair in chosen}
        noise: dict[str, set[str]] = {}
        for pair, (_, unsteady) in again.items():
            noise.setdefault(pair.function, set()).update(unsteady)
        repeated = {pair: second for pair, (second, _) in again.items()}
        left = [_sort_out(alike, repeated, noise[alike[0].function], found) for alike in kinds]
        explained = {pair.function for pair in found.differing}
        found.doubtful += [pair for alike in left for pair in alike if pair.function in explained]
        return [alike for alike in left if alike and alike[0].function not in explained]

    def _ask(self, side: Side, tests: Sequence[str] | None, what: str, **more: object) -> list[Outcome]:
        """For `tests`, None means the whole suite."""
        wanted = list(dict.fromkeys(filter(None, tests or ())))
        if not wanted and tests is not None:  # some file must be collected, so that the project is set up
            wanted = self._project.codebase.test_files[:1]
        request: dict[str, object] = {"paths": [], "spared": [], "tests": wanted, "seconds": self._seconds}
        request |= {"subjects": self._subjects, "clock": self._clock, "survey": [], "seeds": [], "trials": []}
        request |= {"search": "none", "alone": False, "breaks": [], "imports": [], **more}
        executor = self._project.executor
        purpose = f"try {what}"
        _, answer = executor.call(
            side.tree, "compare.main", request, purpose=purpose, seconds=self._seconds + 2, start="pytest"
        )
        outcomes: list[Outcome] = []
        for line in answer.splitlines():
            with suppress(ValidationError):
                message = _MESSAGE.validate_json(line)
                if isinstance(message, Outcome):
                    outcomes.append(message)
                elif isinstance(message, Ran):
                    side.tests[message.test] = message
                elif isinstance(message, Broken):
                    side.breaks[message.function] = message
                elif request["search"] == "wide":
                    side.searched.add(message.function)
        side.outcomes += outcomes
        return outcomes


def pairs_of(olds: Iterable[Outcome], news: Iterable[Outcome]) -> list[Pair]:
    before = {(outcome.trial, outcome.recorded): outcome for outcome in olds}
    pairs = [Pair(before[new.trial, new.recorded], new) for new in news if (new.trial, new.recorded) in before]
    return [pair for pair in pairs if pair.is_valid]


def _trials(outcomes: Sequence[Outcome]) -> list[object]:
    return [json.loads(trial) for trial in dict.fromkeys(outcome.trial for outcome in outcomes)]


def _plainness(pair: Pair) -> tuple[bool, bool, int, bool, int]:
    """The best example has a real input, and shows in the result."""
    in_result = bool(pair.differing & {"result", "error"})
    return (
        pair.is_forced,
        pair.differing == frozenset({"message"}),
        len(pair.new.changes),
        not in_result,
        len(pair.new.input),
    )


def _again(first: Pair, olds: Sequence[Outcome], news: Sequence[Outcome]) -> tuple[Pair | None, set[str]]:
    """The trial as it was made again, and the parts in which one side differed from itself."""
    old = [outcome for outcome in olds if outcome.trial == first.new.trial]
    new = [outcome for outcome in news if outcome.trial == first.new.trial]
    if len(old) < 2 or len(new) < 2 or not Pair(old[0], new[0]).is_valid:
        return None, set()
    return Pair(old[0], new[0]), {*Pair(old[0], old[1]).differing, *Pair(new[0], new[1]).differing}


def _sort_out(
    alike: Sequence[Pair], repeated: Mapping[Pair, Pair | None], noise: set[str], found: Comparison
) -> list[Pair]:
    """For pairs that differed in the same way, of which some were tried again. Returns those that are still open."""
    seconds = {pair: second for pair in alike if (second := repeated.get(pair))}
    if confirmed := [second for second in seconds.values() if second.differing - noise]:
        confirmed[0].differing = confirmed[0].differing - noise
        found.differing.append(confirmed[0])
    elif noise & {"result", "error"}:
        found.doubtful += alike
    # A recorded result is described before it is drawn out, so a query that is built another way differs at first.
    elif noise.issuperset(alike[0].differing) or (seconds and all(pair.new.recorded for pair in alike)):
        found.agreeing += alike
    else:
        found.agreeing += seconds.values()
        return [pair for pair in alike if pair not in seconds]
    return []
