"""Puts a generated test where the project's own command runs it."""

from collections.abc import Sequence

from ...policies.facts import SuiteRun
from ..code import editor
from ..code.source import Source
from ..code.text import EditError
from ..job import Job

_MOST_FILES = 3


def try_in_place(job: Job, path: str, code: str, tests: Sequence[str], purpose: str) -> tuple[str, SuiteRun]:
    """The tree with the test, and its run. A command that lists its files gets the test in one of those."""
    workspace, executor = job.workspace, job.executor
    tree = workspace.overwrite(job.start_tree, {path: code.encode()})
    run = executor.run_tests(tree, tests, purpose=purpose)
    if not any(result.unlisted for result in run.results):
        return tree, run
    ids = [result.id for result in run.results]
    for other in list(dict.fromkeys([*job.plan.nearest_tests, *job.codebase.test_files]))[:_MOST_FILES]:
        if (moved := _tree_with_test_in(job, other, code)) is None:
            continue
        again = executor.run_tests(moved, [other + test.removeprefix(path) for test in ids], purpose=purpose)
        if again.results and not any(result.unlisted for result in again.results):
            return moved, again
    return tree, run


def _tree_with_test_in(job: Job, path: str, code: str) -> str | None:
    try:
        source, _ = editor.add_tests(Source.read(job.workspace, job.start_tree, path), code)
    except EditError:
        return None
    return source.write(job.workspace, job.start_tree)
