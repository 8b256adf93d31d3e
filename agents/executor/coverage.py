"""Which statements and branches of some files each test reaches, as coverage.py counts them."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from ...policies.gates.results import file_of
from ...sandbox.runners.early import EARLY
from .deadline import OVERRUN, Deadline, crowding
from .guest_answers import Collected, End, Possible, Reached, Spots, Trouble, ask, unimportable
from .project import Project
from .strength import Coverage, Spot
from .suite_faults import require_suite
from .targets import changed_lines, files_that_can_reach

_LONGEST = 86_400  # the runner and the budget have lower limits of their own
_NO_TEST = "no_test"  # to name none would be to ask for all
# Of the run's time: for the suite, or else for a first try of it and then for the tests that can reach the target.
_SUITE_SHARE, _FIRST_SHARE, _REACHING_SHARE = 0.45, 0.2, 0.25
_SAMPLE_SHARE = 0.5  # of that, for the nearest tests, if it will not do for all
_SECOND_SHARE = 0.1  # for running the suite again in its own order
_NEAREST_FILES = 8
_FILES_A_PART = 2
_OLD_SHARE, _NEIGHBOURS_SHARE = 0.08, 0.02  # if running old tests again would take more, only so much of them runs
_SEARCH_SHARE = 0.15  # with less, the run is not worth making
_NEGLIGIBLE = 0.5  # seconds of hashing passwords
_LAUNCH = 0.3  # seconds before the sandbox starts its clock
_MEASURED = WeakKeyDictionary[object, dict[tuple[str, tuple[str, ...], tuple[str, ...]], Coverage]]()


class TooSlow(Exception):
    """Running the suite and judging new tests would leave no time to search. Its text says what budget it takes."""


def coverage_of(project: Project, tree: str, paths: Sequence[str], tests: Sequence[str] = ()) -> Coverage:
    """No tests means the suite, as far as `coverage_in_time` has measured it. It needs the package "coverage".

    Raises BadInput if none of the paths can be imported; if only some cannot, they are among `failing`.
    """
    known = _MEASURED.setdefault(project.executor, {})
    key = (tree, tuple(paths), tuple(tests))
    if key not in known:
        known[key] = _measure(project, tree, paths, tests, _LONGEST)
    return known[key]


def coverage_in_time(project: Project, paths: Sequence[str], deadline: Deadline) -> Coverage:
    """Of the base's suite. If that is too slow, of the files that can reach the paths, or else of the nearest tests.

    Raises TooSlow.
    """
    base = project.workspace.base_tree
    known = _MEASURED.setdefault(project.executor, {})
    key = (base, tuple(paths), ())
    if key in known:
        return known[key]
    files = files_that_can_reach(project, paths)
    can_narrow = files is not None and len(files) < len(project.codebase.test_files)
    share = _FIRST_SHARE if can_narrow else _SUITE_SHARE
    project.conditions = replace(project.conditions, cheap_hashing=True)
    nearest = _nearest_files(project, paths)
    found = _measure(project, base, paths, (), deadline.tolerated * share, nearest)
    found = _in_order_if_in_doubt(project, paths, found, deadline)
    # A test that was seen to reach the paths by some other way shows that imports do not tell.
    if not found.complete and can_narrow and set(map(file_of, found.reaching)) <= set(files or ()):
        tests = files or [f"{project.codebase.test_files[0]}::{_NO_TEST}"]
        found = _measure(project, base, paths, tests, deadline.tolerated * _REACHING_SHARE, nearest)
    if not found.complete and not found.by_test:
        raise TooSlow(_too_slow(found, deadline))
    if not found.complete:
        found = replace(found, tests=tuple(found.by_test), complete=True, is_sample=True)
    fewer = _with_fewer_neighbours(found, deadline.tolerated * _NEIGHBOURS_SHARE)
    if found.judging_seconds - fewer.judging_seconds > deadline.tolerated * _OLD_SHARE:
        found = fewer
    if sum(found.hashing.values()) < _NEGLIGIBLE:
        project.conditions = replace(project.conditions, cheap_hashing=False)
    project.neighbours = found.neighbours
    known[key] = found
    if deadline.spent + found.judging_seconds > deadline.tolerated * (1 - _SEARCH_SHARE):
        raise TooSlow(_too_slow(found, deadline))
    return found


def _in_order_if_in_doubt(project: Project, paths: Sequence[str], found: Coverage, deadline: Deadline) -> Coverage:
    """A test may need what another file leaves behind, and an id may hold the path of the copy that ran it."""
    has_stray_ids = any(f"/{EARLY}" in test for test in found.by_test)
    has_failures = found.complete and found.is_reordered and any("::" in test for test in found.failing)
    is_quick = found.overhead + sum(found.seconds.values()) < deadline.tolerated * _SECOND_SHARE
    if has_stray_ids or (has_failures and is_quick):
        return _measure(project, project.workspace.base_tree, paths, (), deadline.tolerated * _SUITE_SHARE)
    return found


def _nearest_files(project: Project, paths: Sequence[str]) -> list[str]:
    symbols = [symbol for path in paths for symbol in project.codebase.symbols(path) if "." not in symbol.qualname]
    return project.codebase.nearest_tests(symbols[:40], limit=_NEAREST_FILES, text=" ".join(paths))


def _with_fewer_neighbours(found: Coverage, seconds: float) -> Coverage:
    """Those that run most of the files for their time come first."""
    kept: set[str] = set()
    for test in sorted(found.reaching, key=lambda test: found.seconds.get(test, 0) / len(found.by_test[test])):
        seconds -= found.seconds.get(test, 0)
        if seconds < 0:
            break
        kept.add(test)
    return replace(found, neighbours=tuple(test for test in found.reaching if test in kept))


def _too_slow(found: Coverage, deadline: Deadline) -> str:
    """The tests that there was no time for are taken to be like those that ran."""
    ran = sum(found.seconds.values())
    if found.complete:
        suite, judging = found.overhead + ran, found.judging_seconds
        told = f"The tests take {suite:.0f} s, and judging new ones beside them about {judging:.0f} s."
    elif found.seconds:
        suite = max(ran * found.collected / len(found.seconds), ran + found.overhead)
        judging = 3 * suite
        told = f"Only {len(found.seconds)} of {found.collected} tests had run after {ran + found.overhead:.0f} s."
    else:
        suite = 2 * found.overhead
        judging = 7 * suite
        told = f"No test had ended after {found.overhead:.0f} s."
    needed = max(suite / _REACHING_SHARE, (suite + judging) / (1 - 2 * _SEARCH_SHARE)) / OVERRUN / crowding()
    budget = 10 * math.ceil(max(needed, 1.5 * deadline.budget) / 10)
    return f"The suite is too slow for a budget of {deadline.budget:g} s. {told} Try --budget {budget}."


def _measure(
    project: Project,
    tree: str,
    paths: Sequence[str],
    tests: Sequence[str],
    seconds: float,
    nearest: Sequence[str] | None = None,
) -> Coverage:
    """With `nearest`, those files run first, and all cores are used. It stops early if the time will not do for all."""
    began = time.monotonic()
    files_to_run = len(tests or project.codebase.test_files)
    parts = 1 if nearest is None else max(min(project.executor.runs_at_once, files_to_run // _FILES_A_PART), 1)
    more = {
        "cheap_hashing": project.conditions.cheap_hashing,
        "nearest": list(nearest or ()),
        "sample_seconds": seconds * _SAMPLE_SHARE,
    }
    messages = ask(project, tree, "mutation.branches", paths, tests, more, "measure coverage", seconds, parts)
    elapsed = time.monotonic() - began
    files = [message for message in messages if isinstance(message, Possible)]
    reached = list({message.test: message for message in messages if isinstance(message, Reached)}.values())
    if any(each.needs_hashing for each in reached):
        project.conditions = replace(project.conditions, cheap_hashing=False)
    complete = sum(isinstance(message, End) for message in messages) == parts
    failing = [message.name for message in messages if isinstance(message, Trouble)]
    failing += [result.test for result in reached if result.status == "failed"]
    if failing and not tests and not any(result.test and result.status == "passed" for result in reached):
        require_suite(project.executor, project.codebase, tree)
    if complete:
        failing += unimportable(project, tree, paths, messages)
    on_import = [{file.path: file.excused for file in files}, *(each.seen for each in reached if not each.test)]
    possible = frozenset(_spots({file.path: file.spots for file in files}))
    if (lines := changed_lines(project, paths)) is not None:
        possible = frozenset(spot for spot in possible if spot.line in lines[spot.path])
    results = [each for each in reached if each.test]
    hashing = {each.test: each.hashing for each in results}
    times = {each.test: each.wall for each in results}
    if not project.conditions.cheap_hashing:
        times = {test: seconds + hashing.pop(test) for test, seconds in times.items()}
    collecting = next((each.wall + _LAUNCH for each in reached if not each.test), elapsed)
    return Coverage(
        possible=possible,
        on_import=frozenset(spot for seen in on_import for spot in _spots(seen)),
        by_test={each.test: frozenset(_spots(each.seen)) for each in reached if each.test and each.status == "passed"},
        failing=tuple(dict.fromkeys(failing)),
        complete=complete,
        is_reordered=nearest is not None and files_to_run > 1,
        tests=tuple(tests),
        collected=max((message.tests for message in messages if isinstance(message, Collected)), default=0),
        seconds=times,
        hashing=hashing,
        runs_at_once=project.executor.runs_at_once,
        overhead=collecting,
        short_run_seconds=project.short_run_seconds,
    )


def _spots(by_path: Mapping[str, Spots]) -> Iterator[Spot]:
    return (Spot(path, *spot) for path, spots in by_path.items() for spot in spots)
