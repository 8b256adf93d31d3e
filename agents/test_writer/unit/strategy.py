"""The two strategies: `cover` and `kill`."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from ....policies.budget import OutOfBudget
from ....policies.events import Noted
from ....policies.mutants import Mutant
from ...executor.coverage import coverage_of
from ...executor.mutation import mutants_of
from ...executor.mutation.model import model_mutants
from ...executor.mutation.run import try_mutants
from ...executor.strength import Coverage, Spot, branches
from ...executor.targets import target_files
from ...job import GiveUp, Job, Proposal
from . import hints
from .delivery import Found, again, owner_of, propose, report_suspects
from .places import places_for
from .rounds import Search, goal_of

_SHARE = 0.8  # of the budget; the rest is for judging the tests
_LEAST, _FIRST_ROUND, _LONGEST_ROUND = 1.5, 4.0, 12.0
_STALLED = 3.0  # seconds without a gain, after which a model is asked
_QUESTIONS = 3  # between two rounds
_MOST_QUESTIONS = 9
_TRIAL = 0.55  # of that, for running the suite on the mutants
_FEW = 5
_SLOW_SUITE = 30.0  # the filter would spend this on the same mutants
_MOST_NAMED = 8
_QUOTED = 40


def cover(job: Job) -> Proposal | GiveUp:
    deadline = time.monotonic() + job.project.search_seconds * _SHARE
    if job.target is None:
        return GiveUp(reason="The search needs a target; name one with --target.")
    if earlier := again(job):
        return earlier
    paths = target_files(job.project, job.target)
    before = coverage_of(job.project, job.workspace.base_tree, paths)
    missed = before.possible - before.covered
    if not missed:
        return GiveUp(reason="The suite already covers every statement and branch of the target.")
    search = Search(job, paths, missed)
    counted = {goal_of(spot) for spot in missed if spot.to is not None or not branches(before.possible)}
    # What runs on import is covered by any test.
    counted = {goal for goal in counted if goal[2] is not None or _in_function(search, *goal[:2])}
    if branches(before.possible):
        unit, total = "branches", branches(before.possible)
    else:
        unit, total = "statements", len(before.possible)

    def reached() -> set[tuple[Any, ...]]:
        return {tuple(goal) for test in search.answer["tests"] for goal in test["reaches"]}

    def status() -> str:
        return f"{total - len(counted - reached())} of {total} {unit} covered"

    def wanted() -> dict[tuple[str, int], str]:
        left = {goal_of(spot) for spot in missed} - reached()
        return hints.remarks(job.codebase, (goal for goal in left if _in_function(search, goal[0], goal[1])))

    _drive(job, search, deadline, status, wanted)
    if not search.answer["tests"]:
        return _nothing(search, "covers anything new")
    tests: Any = search.answer["tests"]
    places = places_for(job, _owners(search, paths), before)
    return propose(job, Found(summary=f"{job.target}: {status()}", tests=tests, places=places))


def kill(job: Job) -> Proposal | GiveUp:
    seconds = job.project.search_seconds * _SHARE
    deadline = time.monotonic() + seconds
    base = job.workspace.base_tree
    if job.target is None:
        return GiveUp(reason="The search needs a target; name one with --target.")
    if earlier := again(job):
        return earlier
    paths = target_files(job.project, job.target)
    coverage = coverage_of(job.project, base, paths)
    extra = model_mutants(job.project, job.model, base, paths, seconds=seconds / 5) if job.model else []
    mutants = [*mutants_of(job.project, base, paths), *extra]
    alive, tried = _survivors(job, mutants, coverage, max(seconds * _TRIAL, 5))
    if len(alive) < _FEW and tried < len(mutants):  # a slow suite leaves too small a sample
        alive, tried = _survivors(job, mutants, coverage, _SLOW_SUITE)
    if not alive:
        return GiveUp(reason=_why_no_survivor(len(mutants), tried))
    job.record(Noted(text=f"The suite lets {len(alive)} of {tried} mutants live."))
    search = Search(job, paths, coverage.possible, alive)

    def killed() -> set[str]:
        return {name for test in search.answer["tests"] for name in test["kills"]}

    def status() -> str:
        return f"{len(killed())} of {len(alive)} surviving mutants exposed"

    def wanted() -> dict[tuple[str, int], str]:
        left = (mutant for mutant in alive if mutant.id not in killed())
        return {(m.path, m.line): f"make the result differ if {_fault(job, m)}" for m in left}

    _drive(job, search, deadline, status, wanted)
    if not search.answer["tests"]:
        return _nothing(search, "tells a surviving mutant from the original")
    tests: Any = [{**test, "documented": False} for test in search.answer["tests"]]
    counts = [name for test in tests for name in test["kills"]]
    for test in tests:  # its comment names a fault that no other test catches
        test["kills"] = sorted(test["kills"], key=counts.count)
    found = Found(
        summary=f"{job.target}: {status()}",
        tests=tests,
        places=places_for(job, _owners(search, paths), coverage),
        comments={mutant.id: f"Fails if {_fault(job, mutant)}." for mutant in alive if mutant.id in counts},
        mutants=tuple(mutant for mutant in extra if mutant.id in counts),
    )
    return propose(job, found)


def _owners(search: Search, paths: Sequence[str]) -> dict[str, str]:
    """The file of each definition that got a test."""
    defined = {symbol.qualname: symbol.path for symbol in reversed(search.symbols)}
    owners: dict[str, str] = {}
    for test in search.answer["tests"]:
        reached = [path for path, _, _ in test["reaches"]]
        owners.setdefault(owner_of(test), defined.get(owner_of(test)) or [*reached, *paths][0])
    return owners


def _why_no_survivor(mutants: int, tried: int) -> str:
    if not mutants:
        return "The target has nothing to mutate."
    if not tried:
        return "The suite is too slow to try a mutant in this time; raise --budget."
    reason = f"The suite kills all {tried} mutants that were tried."
    if tried < mutants:
        reason += f" There was no time for the other {mutants - tried}; raise --budget."
    return reason


def _survivors(job: Job, mutants: Sequence[Mutant], coverage: Coverage, seconds: float) -> tuple[list[Mutant], int]:
    """And how many were tried. A second call goes on where the first stopped."""
    fates = try_mutants(job.project, job.workspace.base_tree, mutants, seconds=seconds)
    missed = coverage.possible - coverage.covered if coverage.complete else frozenset[Spot]()
    alive: list[Mutant] = []
    tried = 0
    for mutant in mutants:
        status = fates[mutant.id].status
        # Where no test goes, a mutant lives whether or not there was time to try it.
        if status == "untried" and Spot(mutant.path, mutant.line) in missed:
            status = "uncovered"
        if status != "untried":
            tried += 1
        if status in ("survived", "uncovered"):
            alive.append(mutant)
    return alive, tried


def _drive(
    job: Job,
    search: Search,
    deadline: float,
    status: Callable[[], str],
    wanted: Callable[[], dict[tuple[str, int], str]],
) -> None:
    """Rounds, until nothing is wanted, the time is up, or there has been no gain for a third of it."""
    seconds = job.project.search_seconds * _SHARE
    deadline = max(deadline, time.monotonic() + seconds / 2)  # measuring a suite can take long
    patience = max(seconds / 3, _STALLED)
    length = _FIRST_ROUND
    snippets: Sequence[str] = ()
    asked: set[str] = set()
    try:
        while search.advance(max(min(length, deadline - time.monotonic() - 1), _LEAST), snippets):
            answer = search.answer
            job.record(Noted(text=f"{status()}, after {answer['runs']:,} calls."))
            if not (left := wanted()) or not answer["runs"] or deadline - time.monotonic() < _LEAST + 1:
                break
            late = deadline - time.monotonic() < seconds / 2
            snippets = list(_hints(job, search, left, asked, deadline)) if answer["idle"] >= _STALLED or late else ()
            if not snippets and answer["idle"] >= patience:
                break
            length = _FIRST_ROUND if snippets else min(length * 2, _LONGEST_ROUND, max(patience - answer["idle"], 3))
        report_suspects(job, search.answer["suspects"])
    except OutOfBudget:
        if not search.answer["tests"]:
            raise
    if avoided := _avoided(search):
        job.record(Noted(text=f"Calls were left out where {avoided}."))


def _hints(
    job: Job, search: Search, wanted: dict[tuple[str, int], str], asked: set[str], deadline: float
) -> Iterator[str]:
    new = (question for question in hints.questions(job.codebase, search.symbols, wanted) if question not in asked)
    for question in islice(new, _QUESTIONS):
        if job.model and len(asked) < _MOST_QUESTIONS and deadline - time.monotonic() > _FIRST_ROUND:
            asked.add(question)
            yield hints.ask(job.model, question)


def _in_function(search: Search, path: str, line: int) -> bool:
    return any(s.path == path and s.kind != "class" and s.line < line <= s.end_line for s in search.symbols)


def _avoided(search: Search) -> str:
    """Of the functions that got no test."""
    tested = {label for test in search.answer["tests"] for label in (test["subject"], *test["before"])}
    left = (f"{label} {what}" for label, what in search.answer["avoided"].items() if label and label not in tested)
    return ", ".join(islice(left, _MOST_NAMED))


def _nothing(search: Search, what: str) -> GiveUp:
    if search.trouble:
        return GiveUp(reason=f"The search could not run: {search.trouble}.")
    if unloaded := search.answer["unloaded"]:
        module, why = next(iter(unloaded.items()))
        return GiveUp(reason=f"{module} does not import outside the suite: {why}")
    reason = f"In {search.answer['runs']:,} calls the search found no steady test that {what}."
    if avoided := _avoided(search):
        reason += f" It left out calls where {avoided}."
    return GiveUp(reason=reason)


def _fault(job: Job, mutant: Mutant) -> str:
    """As in "`a < b` becomes `a <= b`", with the whole line where that is short."""
    line = job.codebase.text(mutant.path).split("\n")[mutant.line - 1]
    old, new = mutant.old, mutant.new
    if mutant.line == mutant.end_line and len(line.strip()) + max(len(new) - len(old), 0) <= _QUOTED:
        old = line.rstrip(" :,")
        new = (line[: mutant.column] + new + line[mutant.end_column :]).rstrip(" :,")
        where = ""
    else:
        where = f" in {mutant.function.rpartition('.')[2]}" if mutant.function else ""
    old, new = (" ".join(text.split()) for text in (old, new))
    if len(old) > _QUOTED and len(new) > _QUOTED:  # from just before they differ
        difference = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
        start = difference - 12
        if start > 0:
            old, new = f"...{old[start:]}", f"...{new[start:]}"
    change = "is dropped" if new in ("", "pass") else f"becomes `{_shortened(new)}`"
    return f"`{_shortened(old)}`{where} {change}"


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[: _QUOTED - 3]}..."
