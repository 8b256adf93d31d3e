"""Chooses the base's tests to compare: all where that is cheap, else those that a change can affect, nearest first."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....policies.facts import SuiteRun
from ....policies.gates.results import file_of
from ...code.index.reach import affected_tests
from ..project import Project
from ..suite_faults import suite_fault
from .discovery import is_loaded_by_settings, suite_files
from .statuses import Statuses, merged

SMALL_FILES = 20
QUICK_SECONDS = 20.0
FIRST_FILES = 8


@dataclass(frozen=True)
class Selection:
    project: Project
    batches: tuple[tuple[str, ...], ...] = ((),)  # each is one run; an empty one is the whole suite
    unaffected: tuple[str, ...] = ()  # test files that no import leads from to the change
    unreached: tuple[str, ...] = ()  # test files that it can affect, for which there was no time

    @property
    def is_whole(self) -> bool:
        return self.batches == ((),)

    @property
    def scope(self) -> tuple[str, ...]:
        """The test files, nearest first; none for the whole suite."""
        return tuple(path for batch in self.batches for path in batch)

    def run(self, tree: str, purpose: str) -> SuiteRun:
        """On the base, this costs nothing more. Every tree gets the same batches, so their results compare."""
        if tree == self.project.workspace.base_tree:
            return merged(tree, [self.project.baseline(batch) for batch in self.batches])
        # A warm run has the submodules that the base imported, which would hide an import that the change drops.
        return merged(tree, [self.project.once(tree, batch, purpose, cold=True) for batch in self.batches])


def selection(project: Project, tree: str) -> Selection:
    """Runs the chosen tests on the base, to learn how long they take. Asking again gives the same answer."""
    whole = Selection(project)
    codebase = project.codebase
    base = project.workspace.base_tree
    if project.all_tests or codebase.language != "python" or len(codebase.test_files) <= SMALL_FILES:
        return whole
    if (tests := suite_files(codebase, project.test_command)) is None:
        return whole
    affected = _affected(project, tree, tests)
    unaffected = tuple(sorted({*tests} - {*affected}))
    if not affected:
        return Selection(project, (), unaffected)
    affordable = min(QUICK_SECONDS, project.suite_seconds / 2) if unaffected else project.suite_seconds / 2
    known = project.known_baseline((), within=affordable)
    if known and not known.out_of_time and known.having("passed"):
        return whole
    changes = project.workspace.changes(base, tree)
    edited = {change.path for change in changes}
    batches = [tuple(affected[: max(FIRST_FILES, len(edited.intersection(affected)))])]
    first = project.baseline(batches[0])
    if not Statuses(first).having("passed") and suite_fault(project.executor_for(base), codebase, base):
        return Selection(project, tuple(batches))  # more of the same failure would give nothing to compare
    done = len(batches[0])
    spent = first.seconds
    if spent / done * len(tests) <= affordable and not whole.run(base, "baseline").out_of_time:
        return whole
    while done < len(affected) and spent < project.suite_seconds:
        # Steps of a quarter of the limit, since the files that have run say little about the next.
        seconds = min(project.suite_seconds - spent, project.suite_seconds / 4)
        batches.append(tuple(affected[done : done + 1 + int(seconds * done / max(spent, 0.001))]))
        done = done + len(batches[-1])
        spent = spent + project.baseline(batches[-1]).seconds
    chosen = Selection(project, tuple(batches), unaffected, tuple(affected[done:]))
    only_tests = all(change.kind == "tests" for change in changes)
    return chosen if only_tests or Statuses(chosen.run(base, "baseline")).having("passed") else whole


def worth_another_run(project: Project, tree: str, late: Sequence[str]) -> tuple[list[str], list[str]]:
    """Of tests that there was no time for: those that the change can affect, nearest first, and the others' files."""
    codebase = project.codebase
    if codebase.language != "python":
        return list(late), []
    files = suite_files(codebase, project.test_command)
    affected = _affected(project, tree, files or list(codebase.test_files))
    unaffected = set[str]() if project.all_tests else set(files or ()) - set(affected)
    ranks = {path: rank for rank, path in enumerate(affected)}
    wanted = [test for test in late if file_of(test) not in unaffected]
    wanted.sort(key=lambda test: ranks.get(file_of(test), len(ranks)))
    return wanted, sorted(unaffected.intersection(map(file_of, late)))


def _affected(project: Project, tree: str, tests: list[str]) -> list[str]:
    if tree not in project.affected:
        loaded = is_loaded_by_settings(project.codebase, project.test_command)
        project.affected[tree] = affected_tests(
            project.codebase, project.workspace, tree, tests, loaded_by_settings=loaded
        )
    return project.affected[tree]
