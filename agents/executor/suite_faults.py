"""Finds out, by running a sample, whether a repo's suite can run at all."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ...policies.causes import Cause, why_nothing_runs
from ...policies.errors import DependencyFailed
from ..code.codebase import Codebase
from .executor import Executor

_MOST_FILES = 24
_SECONDS = 60
_REMEDY = "`redfirst init REPO` shows each cause, with its remedy."
_KNOWN = WeakKeyDictionary[Executor, dict[str, Cause | None]]()


class SuiteCannotRun(DependencyFailed):
    """Nobody's work can be judged, so nobody is blamed."""

    def __init__(self, cause: Cause, what: str = "the suite") -> None:
        more = f" and {len(cause.tests) - 1} more" if cause.tests[1:] else ""
        where = "" if cause.tests[0] == "." else f" ({cause.tests[0]}{more})"
        super().__init__(f"{cause.summary.rstrip('.')}. Because of this, {what} cannot run{where}.", _REMEDY)


def require_suite(executor: Executor, codebase: Codebase, tree: str) -> None:
    if cause := suite_fault(executor, codebase, tree):
        raise SuiteCannotRun(cause)


def suite_fault(executor: Executor, codebase: Codebase, tree: str) -> Cause | None:
    """None if some test can run, or if the repo has no tests."""
    known = _KNOWN.setdefault(executor, {})
    if tree not in known:
        known[tree] = _measure(executor, codebase, tree) if codebase.test_files else None
    return known[tree]


def sample(codebase: Codebase) -> Sequence[str]:
    """Files from all over a large suite; none for the whole of a small one."""
    files = codebase.test_files
    if len(files) <= _MOST_FILES or codebase.language != "python":
        return ()
    return [files[index * len(files) // _MOST_FILES] for index in range(_MOST_FILES)]


def _measure(executor: Executor, codebase: Codebase, tree: str) -> Cause | None:
    files = sample(codebase)
    if files:  # one file most often settles it
        run = executor.run_tests(tree, [files[len(files) // 2]], purpose="sample", seconds=_SECONDS)
        if any(result.status == "passed" for result in run.results):
            return None
    return why_nothing_runs(executor.run_tests(tree, files, purpose="sample", seconds=_SECONDS))
