"""Which statements and branches of some files each test reaches, as coverage.py counts them."""

from collections.abc import Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

from .guest_answers import End, Possible, Reached, Spots, Trouble, ask, unimportable
from .project import Project
from .strength import Coverage, Spot
from .suite_faults import require_suite

_LONGEST = 86_400  # the runner and the budget have lower limits of their own
_MEASURED = WeakKeyDictionary[object, dict[tuple[str, tuple[str, ...], tuple[str, ...]], Coverage]]()


def coverage_of(project: Project, tree: str, paths: Sequence[str], tests: Sequence[str] = ()) -> Coverage:
    """No tests means the suite. The environment needs the package "coverage".

    Raises BadInput if none of the paths can be imported; if only some cannot, they are among `failing`.
    """
    known = _MEASURED.setdefault(project.executor, {})
    key = (tree, tuple(paths), tuple(tests))
    if key not in known:
        known[key] = _measure(project, tree, paths, tests)
    return known[key]


def _measure(project: Project, tree: str, paths: Sequence[str], tests: Sequence[str]) -> Coverage:
    messages = ask(project, tree, "mutation.branches", paths, tests, {}, "measure coverage", _LONGEST)
    files = [message for message in messages if isinstance(message, Possible)]
    reached = [message for message in messages if isinstance(message, Reached)]
    complete = any(isinstance(message, End) for message in messages)
    failing = [message.name for message in messages if isinstance(message, Trouble)]
    failing += [result.test for result in reached if result.status == "failed"]
    if failing and not tests and not any(result.test and result.status == "passed" for result in reached):
        require_suite(project.executor, project.codebase, tree)
    if complete:
        failing += unimportable(project, tree, paths, messages)
    on_import = [{file.path: file.excused for file in files}, *(each.seen for each in reached if not each.test)]
    return Coverage(
        possible=frozenset(_spots({file.path: file.spots for file in files})),
        on_import=frozenset(spot for seen in on_import for spot in _spots(seen)),
        by_test={each.test: frozenset(_spots(each.seen)) for each in reached if each.test and each.status == "passed"},
        failing=tuple(dict.fromkeys(failing)),
        complete=complete,
    )


def _spots(by_path: Mapping[str, Spots]) -> Iterator[Spot]:
    return (Spot(path, *spot) for path, spots in by_path.items() for spot in spots)
