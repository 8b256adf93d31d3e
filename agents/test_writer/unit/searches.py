"""Shares time between the two searches, and collects what they find.

Varying the suite's own tests goes first, since its tests use the project's fixtures and data. The search for inputs
gets what is still missed. Each gives its time back once it has stopped gaining.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from ....policies.budget import OutOfBudget
from ....policies.events import Noted
from ....policies.gates.results import family
from ....policies.mutants import Mutant
from ....sandbox.guest.unit.request import Goal, Test
from ...code.codebase import Symbol
from ...code.syntax import functions_in
from ...executor.strength import Coverage, Spot, branches
from ...job import Job, Left, Untested
from ..amplify.search import Written, amplify, can_amplify
from . import hints
from .conditions import snake
from .delivery import Found, owner_of, report_suspects, suspect_runs
from .join import Addition
from .places import places_for
from .rehome import rehomed
from .render import functions
from .rounds import Search, goal_of
from .survivors import fault_in_words

_AMPLIFYING = 0.75  # of the time, if the rest is enough for a round of the other search
_LEAST, _FIRST_ROUND, _LONGEST_ROUND = 1.5, 4.0, 12.0
_STALLED = 3.0  # seconds without a gain, after which a model is asked
_PATIENCE_WITH_MUTANTS = 10.0  # many of those that are left change nothing
_QUESTIONS = 3  # between two rounds
_MOST_QUESTIONS = 9
_MOST_NAMED = 8
Wanted = Callable[[], dict[tuple[str, int], str]]  # lines that are still to be reached, each with a remark for a model


class Searches:
    def __init__(self, job: Job, paths: Sequence[str], before: Coverage) -> None:
        self.job, self.paths, self.before = job, paths, before
        self._symbols = [symbol for path in paths for symbol in job.codebase.symbols(path) if symbol.kind != "variable"]
        self._missed = before.possible - before.covered
        self._tests: list[Test] = []
        self._additions: list[Addition] = []
        self._reached: set[Goal] = set()  # by the additions
        self._mutants: dict[str, Mutant] = {}  # that a test may have been written for
        self._reasons: dict[str, str] = {}  # why varying the suite's tests gave a function none
        self._avoided: dict[str, str] = {}  # and why the search for inputs left it out
        self._search: Search | None = None  # the latest
        self._inputs_fail = False  # the search for inputs could call nothing

    @property
    def has_tests(self) -> bool:
        return bool(self._tests or self._additions)

    @property
    def judging_seconds(self) -> float:
        """Of the variations that have been found. The other search's tests take next to none."""
        return len(self._additions) * self.before.seconds_a_test

    def add_pins(self, tests: Sequence[Test], additions: Sequence[Addition], undone: Sequence[Mutant]) -> None:
        self._tests += tests
        self._additions += additions
        self._mutants |= {mutant.id: mutant for mutant in undone}

    def keep(self, found: Found) -> None:
        self._tests = found.model_dump()["tests"]
        self._additions = list(found.additions)

    def cover(self, until: float) -> None:
        """Each test that is found takes the time for its judging off `until`."""
        seconds = until - time.monotonic()
        if seconds * (1 - _AMPLIFYING) > self.before.start_seconds + _FIRST_ROUND:
            seconds *= _AMPLIFYING
        self._amplify(self._goals(), (), max(seconds, self.before.start_seconds + _FIRST_ROUND))
        until -= self.judging_seconds
        if not self.has_tests or (self._goals() and until - time.monotonic() > self.before.start_seconds + _LEAST):
            search = Search(self.job, self.paths, [spot for spot in self._missed if goal_of(spot) not in self._reached])

            def wanted() -> dict[tuple[str, int], str]:
                return hints.remarks(self.job.codebase, map(goal_of, self._goals(search.answer["tests"])))

            patience = (until - time.monotonic()) / 3
            self._drive(search, until, patience, lambda: self._covered(search.answer["tests"]), wanted)
            self._take(search.answer["tests"])

    def kill(self, alive: Sequence[Mutant], until: float) -> None:
        self._mutants |= {mutant.id: mutant for mutant in alive}
        self._amplify((), alive, (until - time.monotonic()) * (1 if self._inputs_fail else _AMPLIFYING))
        exposed = {name for addition in self._additions for name in addition.kills}
        left = [mutant for mutant in alive if mutant.id not in exposed]
        if not left or self._inputs_fail or (self.has_tests and until - time.monotonic() < _LEAST):
            return
        search = Search(self.job, self.paths, self.before.possible, left)

        def unexposed() -> list[Mutant]:
            killed = {name for test in search.answer["tests"] for name in test["kills"]}
            return [mutant for mutant in left if mutant.id not in killed]

        def status() -> str:
            return f"{len(alive) - len(unexposed())} of {len(alive)} surviving mutants exposed"

        def wanted() -> dict[tuple[str, int], str]:
            return {(m.path, m.line): f"make the result differ if {fault_in_words(self.job, m)}" for m in unexposed()}

        self._drive(search, until, min((until - time.monotonic()) / 3, _PATIENCE_WITH_MUTANTS), status, wanted)
        for test in search.answer["tests"]:
            test["documented"] = False
        self._take(search.answer["tests"])

    def _take(self, tests: Sequence[Test]) -> None:
        """Those that can be given a name."""
        named = functions([*self._tests, *tests], self.job.codebase.text)
        self._tests = [test for function in named for test in function.tests]

    def found(self) -> Found:
        defined = {symbol.qualname: symbol.path for symbol in reversed(self._symbols)}
        owners: dict[str, str] = {}
        for test in self._tests:
            reached = [path for path, _, _ in test["reaches"]]
            owners.setdefault(owner_of(test), defined.get(owner_of(test)) or [*reached, *self.paths][0])
        kills = {name for test in self._tests for name in test["kills"]}
        kills.update(name for addition in self._additions for name in addition.kills)
        tests: Any = self._tests
        return Found(
            summary=f"{self.job.target}: {self._covered(self._tests)}",
            tests=tests,
            places=places_for(self.job, owners, self.before),
            additions=tuple(self._additions),
            mutants=tuple(mutant for name, mutant in self._mutants.items() if name in kills),
            left=Left(untested=self.untested()),
        )

    def untested(self) -> tuple[Untested, ...]:
        """Each function that the old suite does not cover, with the reason to give if no new test is kept for it."""
        still_missed = set(self._unreached(self._tests))
        found: list[Untested] = []
        for symbol in self._symbols:
            body = _body(symbol)
            own = {spot for spot in self._missed if spot[:2] in body}
            if not own:
                continue
            reason = "Its tests were unsteady or added nothing, and were left out."
            if own <= still_missed:
                reason = self._why_unreached(symbol)
            place = {"path": symbol.path, "line": symbol.line, "end_line": symbol.end_line}
            found.append(Untested.model_validate({**place, "function": symbol.qualname, "reason": reason}))
        return tuple(found)

    def why_nothing(self, what: str) -> str:
        search = self._search
        if search is None or not search.answer["runs"]:
            trouble = self._trouble(next(iter(search.answer["unloaded"]), "") if search else "")
            return f"No steady test was found that {what}. {trouble}".strip()
        reason = f"In {search.answer['runs']:,} calls the search found no steady test that {what}."
        if avoided := _avoided(search):
            reason += f" It left out calls where {avoided}."
        return reason

    def _why_unreached(self, symbol: Symbol) -> str:
        told = (self._reasons.get(symbol.qualname), self._avoided.get(symbol.qualname) or self._trouble(symbol.module))
        return " ".join(filter(None, told)) or "No steady test was found that reaches what the suite misses of it."

    def _trouble(self, module: str) -> str:
        if self._search and self._search.trouble and not self._search.answer["runs"]:
            return f"The search for inputs could not run: {self._search.trouble}."
        if self._search and (why := self._search.answer["unloaded"].get(module)):
            return f"{module} does not import outside the suite: {why}"
        return ""

    def _unreached(self, tests: Sequence[Test]) -> list[Spot]:
        """What is missed by the suite, by the additions and by these tests."""
        reached = self._reached | {tuple(goal) for test in tests for goal in test["reaches"]}
        return [spot for spot in self._missed if goal_of(spot) not in reached]

    def _goals(self, tests: Sequence[Test] = ()) -> list[Spot]:
        """Of that, what is in functions. Any test covers what runs on import."""
        bodies = {place for symbol in self._symbols for place in _body(symbol)}
        return [spot for spot in self._unreached(tests) if spot[:2] in bodies]

    def _covered(self, tests: Sequence[Test]) -> str:
        possible = self.before.possible
        if total := branches(possible):
            return f"{total - branches(self._unreached(tests))} of {total} branches covered"
        return f"{len(possible) - len(self._goals(tests))} of {len(possible)} statements covered"

    def _amplify(self, goals: Collection[Spot], mutants: Sequence[Mutant], seconds: float) -> None:
        """A function with examples is left to the search that checks it against them."""
        documented = [symbol for symbol in self._symbols if ">>>" in self.job.codebase.source_of(symbol)]
        spared = {place for symbol in documented for place in _body(symbol)}
        goals = [spot for spot in goals if spot[:2] not in spared]
        mutants = [mutant for mutant in mutants if (mutant.path, mutant.line) not in spared]
        if not can_amplify(self.before) or not (goals or mutants) or seconds < self.before.start_seconds + _LEAST:
            return
        try:
            found = amplify(self.job, self.paths, self.before, goals, seconds, mutants)
        except OutOfBudget:
            if not self.has_tests:
                raise
            return
        self._reasons |= {function: _sentence(why) for function, why in found.left.items()}
        for test in found.tests:
            self._additions.append(self._placed(test))
            self._reached.update(test.reaches)

    def _placed(self, test: Written) -> Addition:
        """The old test that it came from may have nothing to do with its module."""
        addition = Addition(**test.model_dump(exclude={"subject", "reaches", "host", "is_indirect"}))
        owner = test.subject.partition(".")[0]
        symbol = next((symbol for symbol in self._symbols if symbol.qualname == test.subject), None)
        if symbol is None:
            return addition
        host = [spots for old, spots in self.before.by_test.items() if family(old) == test.host]
        lines = range(symbol.line, symbol.end_line + 1)
        if any(spot.path == symbol.path and spot.line in lines for spots in host for spot in spots):
            return addition
        if test.is_indirect or snake(owner) in snake(test.inside):  # the former needs the client that is there
            return addition.model_copy(update={"after": ""})
        holder = test.host.rpartition("::")[0]
        written = {f"{test.path}::{name}" for name in functions_in(self.job.workspace, self.job.start_tree, test.path)}
        if any(old.startswith(f"{holder}::") and family(old) not in written for old in self.before.by_test):
            return addition.model_copy(update={"after": ""})  # a new class would inherit those tests too
        place = places_for(self.job, {owner: symbol.path}, self.before)[owner]
        return rehomed(self.job, addition, test.subject, place, self._additions)

    def _drive(self, search: Search, until: float, patience: float, status: Callable[[], str], wanted: Wanted) -> None:
        """Rounds, until nothing is wanted, the time is up, or there has been no gain for `patience` seconds."""
        job, self._search = self.job, search
        halfway = (time.monotonic() + until) / 2
        length = _FIRST_ROUND
        snippets: Sequence[str] = ()
        asked: set[str] = set()

        def seconds_left() -> float:
            suspects = suspect_runs(search.answer["suspects"]) * self.before.start_seconds / 2
            return until - time.monotonic() - search.overtime - suspects

        try:
            while search.advance(max(min(length, seconds_left()), _LEAST), snippets):
                answer = search.answer
                job.record(Noted(text=f"{status()}, after {answer['runs']:,} calls."))
                if not (left := wanted()) or not answer["runs"] or seconds_left() < _LEAST:
                    break
                is_due = answer["idle"] >= _STALLED or time.monotonic() > halfway
                snippets = list(_hints(job, search, left, asked, until)) if is_due else ()
                waiting = max(patience if answer["tests"] else patience / 2, _STALLED) - answer["idle"]
                if not snippets and waiting <= 0:
                    break
                length = _FIRST_ROUND if snippets else min(length * 2, _LONGEST_ROUND, max(waiting, _STALLED))
            report_suspects(job, search.answer["suspects"])
        except OutOfBudget:
            if not search.answer["tests"] and not self.has_tests:
                raise
        self._inputs_fail = not search.answer["runs"]
        for function, what in search.answer["avoided"].items():
            self._avoided[function] = f"Called directly, it {what}."
        if avoided := _avoided(search):
            job.record(Noted(text=f"Calls were left out where {avoided}."))


def _body(symbol: Symbol) -> set[tuple[str, int]]:
    lines = () if symbol.kind == "class" else range(symbol.line + 1, symbol.end_line + 1)
    return {(symbol.path, line) for line in lines}


def _hints(job: Job, search: Search, wanted: dict[tuple[str, int], str], asked: set[str], end: float) -> Iterator[str]:
    new = (question for question in hints.questions(job.codebase, search.symbols, wanted) if question not in asked)
    for question in islice(new, _QUESTIONS):
        if job.model and len(asked) < _MOST_QUESTIONS and end - time.monotonic() > _FIRST_ROUND:
            asked.add(question)
            yield hints.ask(job.model, question)


def _avoided(search: Search) -> str:
    """Of the functions that got no test."""
    tested = {label for test in search.answer["tests"] for label in (test["subject"], *test["before"])}
    left = (f"{label} {what}" for label, what in search.answer["avoided"].items() if label and label not in tested)
    return ", ".join(islice(left, _MOST_NAMED))


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
