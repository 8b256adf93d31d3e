"""The strategy `find-oracles`: observe the tests, see which mutants survive, then try properties on those.

Where neither gives anything, the searches of `kill-mutants` write exact assertions in new tests.
"""

import re
import time
from collections import Counter
from collections.abc import Sequence

from pydantic import TypeAdapter

from ....policies.errors import BadInput, DependencyFailed
from ....policies.events import Noted
from ....policies.gates.results import family
from ....policies.mutants import Mutant
from ....policies.wording import counted
from ....sandbox.guest.properties.request import Calls
from ...code.syntax import functions_in
from ...executor.coverage import TooSlow, coverage_in_time
from ...executor.mutation import mutants_of
from ...executor.mutation.run import try_mutants
from ...executor.strength import Coverage
from ...executor.targets import target_files
from ...job import GiveUp, Job, Proposal
from .. import suspects
from ..prune import without
from ..unit.delivery import again, propose
from ..unit.places import place
from ..unit.searches import Searches
from ..unit.strategy import search_seconds
from .answers import Message, Progress, Property, Suspect, messages_in
from .model import offered
from .pins import Pins
from .properties import chosen, property_file, red_test

_CLAIMED = "claimed.json"
_MUTANTS = TypeAdapter(tuple[Mutant, ...])
_MOST_SUSPECTS = 5
# Shares of the search's time; observing counts toward mutating's. The filter reuses the mutants' fates.
_OBSERVING, _MUTATING = 0.2, 0.4
_PROVING, _CHECKING = 0.5, 0.25  # of what is left by then
_LEAST_SECONDS = 2.0  # with less, a step finds nothing


def find_oracles(job: Job) -> Proposal | GiveUp:
    start = job.start_tree
    if job.target is None:
        raise BadInput("Oracles are found for a target.", "Give one with --target.")
    if job.attempt:
        return again(job) or _again(job)
    paths = target_files(job.project, job.target)
    try:
        coverage = coverage_in_time(job.project, paths, job.project.start_deadline())
    except TooSlow as error:
        return GiveUp(reason=str(error))
    searches = Searches(job, paths, coverage)
    seconds = search_seconds(searches)
    began = time.monotonic()
    pins = Pins(job, start, [test for test, spots in coverage.by_test.items() if spots])
    calls = pins.observe(paths, max(seconds * _OBSERVING, coverage.start_seconds + 1))
    mutants = mutants_of(job.project, start, paths)
    trial = max(seconds * _MUTATING - (time.monotonic() - began), coverage.trial_seconds + _LEAST_SECONDS)
    fates = try_mutants(job.project, start, mutants, coverage.tests, seconds=trial)
    unrun = {spot[:2] for spot in coverage.possible - coverage.covered if spot.to is None}
    missed = {mutant.id for mutant in mutants if (mutant.path, mutant.line) in unrun}  # with no need to try them
    missed |= {name for name, fate in fates.items() if fate.status in ("survived", "uncovered")}
    alive = [mutant for mutant in mutants if mutant.id in missed and fates[mutant.id].status != "killed"]
    until = began + seconds
    proving = max((until - time.monotonic()) * _PROVING, _LEAST_SECONDS)
    messages = _prove(job, start, paths, calls, alive, proving)

    found = [message for message in messages if isinstance(message, Suspect)]
    first_by_subjects = {tuple(each.subjects): each for each in reversed(found)}
    for suspect in list(first_by_subjects.values())[-_MOST_SUSPECTS:]:
        suspects.report(job, title=suspect.title, why=suspect.why, test=red_test(suspect))
    doubted = {name for suspect in found for name in suspect.subjects}
    functions = {mutant.function for mutant in alive}
    wanted = set(map(family, coverage.by_test))
    if "" not in functions:  # any test may notice a mutant that is outside every function
        wanted = _tests_running(job, paths, functions, coverage)
    # Whatever a test sees of a suspected function may be the bug.
    tree, pinned = pins.write(wanted - _tests_running(job, paths, doubted, coverage))
    checking = max((until - time.monotonic()) * _CHECKING, coverage.start_seconds + _LEAST_SECONDS)
    killers = _killers(job, tree, pinned, alive, checking)
    properties = chosen([each for each in messages if isinstance(each, Property)], doubted)
    if (killers or properties) and set(pinned) - set(killers.values()):  # the gate would refuse the others
        tree, pinned = pins.write(set(killers.values()))
    tests = list(pinned)
    near = Counter(test.partition("::")[0] for test, spots in coverage.by_test.items() if spots)
    nearest = [file for file, _ in near.most_common() if job.codebase.is_test(file)]
    path, about, style = place(job, paths, nearest, "properties")
    if properties:
        text, names = property_file(properties, about, classic=style == "unittest")
        tree = job.workspace.overwrite(tree, {path: text.encode()})
        tests += [f"{path}::{name}" for name in names]
    if not (killers or properties) and (fair := [mutant for mutant in alive if mutant.function not in doubted]):
        searches.kill(fair, until)
        if searches.has_tests:
            job.record(Noted(text="No weak test or property was seen to gain, so the assertions are in new tests."))
            return propose(job, searches.found())
    if not tests:
        untried = sum(fate.status == "untried" for fate in fates.values())
        reason = f"No assertion or property was found for the {counted(len(alive), 'surviving mutant')}."
        if untried:
            reason += f" There was no time for {untried} more; raise --budget."
        return GiveUp(reason=reason)
    job.workspace.restore(tree)
    said = f"Found exact assertions for {counted(len(pinned), 'test')}, "
    said += f"and {counted(len(properties), 'property', 'properties')}"
    if job.model is not None:
        said += f", {sum(each.by_model for each in properties)} of them the model's"
    job.record(Noted(text=said))
    # The gate tries these even when it has no time for a score.
    killed = set(killers).union(*(each.kills for each in properties))
    claimed = tuple(mutant for mutant in alive if mutant.id in killed)
    job.notes.mkdir(parents=True, exist_ok=True)
    (job.notes / _CLAIMED).write_bytes(_MUTANTS.dump_json(claimed))
    # The filter may drop some, so the commit's message counts nothing.
    return Proposal(summary=f"Check more of what {about} does", tests=tuple(tests), mutants=claimed)


def _killers(job: Job, tree: str, tests: Sequence[str], mutants: Sequence[Mutant], seconds: float) -> dict[str, str]:
    """The test that kills each mutant, if one does."""
    fates = try_mutants(job.project, tree, mutants, tests, seconds=seconds) if tests else {}
    return {name: family(fate.by) for name, fate in fates.items() if fate.status == "killed" and fate.by}


def _again(job: Job) -> Proposal | GiveUp:
    """The last proposal, without the tests that the objection to it names."""
    workspace, start = job.workspace, job.start_tree
    tree = last = workspace.snapshot()
    # A refusal for want of gain comes back only when it is of every test: the filter prunes any fewer.
    objections = [text for text in job.feedback[-1:] if "no new mutant" not in text or "tests-kept" in text]
    named = set(re.findall(r"\btest\w+", " ".join(objections)))
    for change in workspace.changes(start, last):
        names = [name for name in functions_in(workspace, last, change.path) if name.rpartition("::")[2] in named]
        if names:
            tree = without(workspace, start, tree, change.path, dict.fromkeys(names, ()))
    if tree in (last, start):
        return GiveUp(reason="None of the assertions and properties that were found can be kept.")
    workspace.restore(tree)
    notes = job.notes / _CLAIMED
    claimed = _MUTANTS.validate_json(notes.read_bytes()) if notes.exists() else ()
    return Proposal(summary=f"Check more of what {job.target} does", mutants=claimed)


def _prove(
    job: Job,
    tree: str,
    paths: Sequence[str],
    calls: Calls,
    mutants: Sequence[Mutant],
    seconds: float,
) -> list[Message]:
    names = (job.codebase.module_name(path) for path in paths)
    request = {
        "paths": list(paths),
        "modules": [name for name in names if name and not name.endswith("__main__")],
        "sources": list(job.codebase.modules.values()),
        "calls": calls,
        "mutants": [mutant.model_dump(exclude={"old", "operator"}) for mutant in mutants],
        "offered": offered(job, mutants),
        "seconds": seconds,
    }
    done, answer = job.executor.call(tree, "properties.main", request, purpose="try properties", seconds=seconds + 5)
    if "No module named 'hypothesis'" in done.stderr:
        raise DependencyFailed(
            "The repo's environment has no Hypothesis.", "List `hypothesis` in the skill's packages."
        )
    messages = messages_in(answer)
    progress = [message for message in messages if isinstance(message, Progress)]
    faults = [each.why for each in progress if each.kind == "fault"]
    if done.exit_code and not done.timed_out:
        faults.append(done.stderr)
    count = sum(each.count for each in progress)
    tried = sum(each.kind == "done" for each in progress)
    if faults:
        job.record(Noted(text=f"Some properties could not be tried: {faults[0].strip()[-600:]}"))
    elif tried < count or done.timed_out:
        job.record(Noted(text=f"Properties of {tried} of {count} functions and classes were tried. Raise --budget."))
    return messages


def _tests_running(job: Job, paths: Sequence[str], functions: set[str], coverage: Coverage) -> set[str]:
    outer = {name.rsplit(".", depth)[0] for name in functions for depth in range(3)}  # a nested one has no symbol
    lines: set[tuple[str, int]] = set()
    for path in paths:
        for symbol in job.codebase.symbols(path):
            if symbol.kind != "class" and symbol.qualname in outer:
                lines.update((symbol.path, line) for line in range(symbol.line, symbol.end_line + 1))
    tests: set[str] = set()
    for test, spots in coverage.by_test.items():
        if any(spot[:2] in lines for spot in spots):
            tests.add(family(test))
    return tests
