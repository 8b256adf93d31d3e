"""The two strategies: `cover` and `kill`. Each plans its time so that its tests can be judged by the run's deadline."""

import time

from ....policies.budget import OutOfBudget
from ....policies.events import Noted
from ....policies.mutants import Mutant
from ...executor.coverage import TooSlow, coverage_in_time
from ...executor.deadline import OVERRUN, crowding
from ...executor.mutation import mutants_of
from ...executor.mutation.model import model_mutants
from ...executor.targets import in_target, target_files
from ...job import GiveUp, Job, Left, Proposal
from . import survivors
from .delivery import again, propose
from .screen import Screened, screened
from .searches import Searches
from .survivors import Survivors
from .unpinned import pinning_tests, undoings

_JUDGINGS = 2.2  # the gate tries the mutants that tests claim, and if it refuses a test it judges the rest again
_WITHOUT_SPARE = 0.85  # of what one judging leaves, if there is no time for two
_SCORING = 0.12  # of the run's time, for the gate's mutants
_LEAST_SEARCH, _ENOUGH_SEARCH = 0.2, 0.4  # of the budget
_PINNING = 0.5  # of the search's time
_TRIAL = 0.45  # of the time for mutants, for running the suite on them
_LEAST_KILLING = 4.0  # seconds of search for which it is worth finding the survivors


def cover(job: Job) -> Proposal | GiveUp:
    """Toward what no test reaches; then, if there is time, toward what no test notices."""
    searches = _begin(job)
    if not isinstance(searches, Searches):
        return searches
    before = searches.before
    until = time.monotonic() + search_seconds(searches)
    undone = undoings(job, searches.paths)
    if job.project.since:
        searches.add_pins(*pinning_tests(job, searches.paths, undone, (until - time.monotonic()) * _PINNING), undone)
    is_covered = before.possible <= before.covered
    if not is_covered:
        searches.cover(until)
    kept = screened(job, searches.found(), searches.paths, before)
    searches.keep(kept.found)
    # The gate has that much less to try.
    until += job.project.search_seconds * OVERRUN * _SCORING / 2 - searches.judging_seconds
    alive = None
    if until - time.monotonic() > before.trial_seconds + 2 * before.start_seconds + _LEAST_KILLING:
        try:
            alive = _go_on_to_mutants(searches, [*undone, *_mutants(searches)], kept, until)
        except OutOfBudget:
            if not searches.has_tests:
                raise
    if searches.has_tests:
        return propose(job, searches.found())
    reason = searches.why_nothing("covers anything new")
    if is_covered:
        what = "the lines that changed" if job.project.since else "the target"
        reason = f"The suite already covers every statement and branch of {what}."
    if alive is None and is_covered:
        reason += " There was no time to go on to mutants; raise --budget."
    elif alive and alive.run:
        reason += f" No test was found for the {len(alive.run)} of {alive.tried} mutants that it runs and lets live."
    elif alive and is_covered:
        reason += f" {alive.why_none}"
    return GiveUp(reason=reason, left=_left(searches, alive))


def _go_on_to_mutants(searches: Searches, mutants: list[Mutant], kept: Screened, until: float) -> Survivors:
    job, before = searches.job, searches.before
    seconds = max((until - time.monotonic()) * _TRIAL, before.trial_seconds + 2)
    alive = survivors.of_the_suite(job, mutants, before, seconds)
    if kept.tests and alive.all:
        alive = survivors.of_new_tests(job, alive, kept.tree, kept.tests, (until - time.monotonic()) * _TRIAL)
    # The search has just failed to reach the others.
    if alive.run and until - time.monotonic() > before.start_seconds:
        job.record(Noted(text=f"The tests run {len(alive.run)} of {alive.tried} mutants and let them live."))
        searches.kill(alive.run, until)
    return alive


def kill(job: Job) -> Proposal | GiveUp:
    searches = _begin(job)
    if not isinstance(searches, Searches):
        return searches
    project, paths, before = job.project, searches.paths, searches.before
    seconds = search_seconds(searches) + project.search_seconds * OVERRUN * _SCORING / 2
    until = time.monotonic() + seconds
    base = job.workspace.base_tree
    extra = model_mutants(project, job.model, base, paths, seconds=seconds / 5) if job.model else []
    mutants = [*undoings(job, paths), *_mutants(searches), *in_target(project, extra)]
    trial = max(seconds * _TRIAL, before.trial_seconds + _LEAST_KILLING * crowding())
    alive = survivors.of_the_suite(job, mutants, before, trial)
    if not alive.all:
        return GiveUp(reason=alive.why_none)
    job.record(Noted(text=f"The suite lets {len(alive.all)} of {alive.tried} mutants live."))
    searches.kill(alive.all, until)
    if not searches.has_tests:
        reason = searches.why_nothing("tells a surviving mutant from the original")
        return GiveUp(reason=reason, left=_left(searches, alive))
    return propose(job, searches.found())


def _begin(job: Job) -> Searches | Proposal | GiveUp:
    """The answer, if it needs no search."""
    if job.target is None:
        return GiveUp(reason="The search needs a target; name one with --target.")
    if earlier := again(job):
        return earlier
    paths = target_files(job.project, job.target)
    try:
        return Searches(job, paths, coverage_in_time(job.project, paths, job.project.start_deadline()))
    except TooSlow as error:
        return GiveUp(reason=str(error))


def _left(searches: Searches, alive: Survivors | None) -> Left:
    run, unrun = (alive.run, alive.unrun) if alive else ((), ())
    return Left(untested=searches.untested(), survivors=tuple(run), unreached=tuple(unrun))


def _mutants(searches: Searches) -> list[Mutant]:
    project = searches.job.project
    return in_target(project, mutants_of(project, project.workspace.base_tree, searches.paths))


def search_seconds(searches: Searches) -> float:
    """What the deadline leaves. A slow suite first costs the score of mutants, and then the spare judging."""
    before, deadline = searches.before, searches.job.project.start_deadline()
    judging = before.judging_seconds
    scoring = deadline.budget * OVERRUN * _SCORING
    scoring = scoring + before.trial_seconds if before.trial_seconds < scoring else 0
    without_spare = min((deadline.left - judging) * _WITHOUT_SPARE, deadline.budget * _ENOUGH_SEARCH)
    seconds = max(deadline.left - judging * _JUDGINGS - scoring, without_spare)
    return min(max(seconds, deadline.budget * _LEAST_SEARCH), deadline.budget)
