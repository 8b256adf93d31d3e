"""Runs a red test on earlier revisions, to find one on which it passes and the commit that broke it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

from ...policies.budget import OutOfBudget
from ...policies.facts import CaseResult, Fact, SuiteRun
from ...sandbox.git.command import GitFailed
from ...sandbox.git.history import Ancestor, ancestors, copy_tree
from ...sandbox.git.repository import Repository
from .project import Project

# "red" is failing as it does today. Any other failure, such as for a name that did not exist yet, is "unknown".
Colour = Literal["green", "red", "unknown"]
_MOST_COMMITS = 2**15
_UNKNOWN_IN_A_ROW = 3  # further back, the code is too old for this test or this environment
_MOST_SKIPPED = 8


class Commit(Fact):
    id: str
    subject: str


class Regression(Fact):
    """The test passes on `last_green`, and fails as it does today on `first_red`."""

    last_green: Commit
    first_red: Commit
    suspects: int  # commits after the first, up to the second; with one, that is the commit that broke it


class History(Fact):
    """What the search found."""

    regression: Regression | None = None
    red: int = 0  # earlier revisions that ended so
    unknown: int = 0
    out_of_time: bool = False


class _OutOfTime(Exception):
    pass


class Search:
    """Commits are known by their age: 0 is the base, and 1 its parent."""

    def __init__(self, oldest: int, colour_of: Callable[[int], Colour]) -> None:
        self.seen: dict[int, Colour] = {0: "red"}
        self._oldest = oldest
        self._colour_of = colour_of

    def run(self) -> None:
        self._step_back()
        if self.green is None:
            self._look_behind_the_reds()
        self._bisect()

    @property
    def green(self) -> int | None:
        """The newest."""
        return min(self.having("green"), default=None)

    @property
    def red(self) -> int:
        """The oldest since the newest green."""
        green = self.green
        return max(age for age in self.having("red") if green is None or age < green)

    def having(self, colour: Colour) -> list[int]:
        return [age for age, seen in self.seen.items() if seen == colour]

    def _try(self, age: int) -> Colour:
        self.seen[age] = self._colour_of(age)
        return self.seen[age]

    def _step_back(self) -> None:
        """Each step is twice as long as the last."""
        age = unknown = 0
        while age < self._oldest and unknown < _UNKNOWN_IN_A_ROW and self.green is None:
            age = min(max(2 * age, 1), self._oldest)
            unknown = unknown + 1 if self._try(age) == "unknown" else 0

    def _look_behind_the_reds(self) -> None:
        """A long step may have passed over all the time between the code's writing and its breaking."""
        while self.green is None:
            unknown = min((age for age in self.having("unknown") if age > self.red), default=self.red)
            if unknown - self.red <= 1:
                return
            self._try((self.red + unknown) // 2)

    def _bisect(self) -> None:
        """A commit that tells nothing is skipped for the one beside it."""
        skipped = 0
        while (green := self.green) is not None and skipped < _MOST_SKIPPED:
            red = self.red
            untried = [age for age in range(red + 1, green) if age not in self.seen]
            if not untried:
                return
            distances = {age: abs(2 * age - red - green) for age in untried}
            if self._try(min(untried, key=distances.__getitem__)) == "unknown":
                skipped += 1


class _Probe:
    """Runs the red tests on the source of one earlier commit."""

    def __init__(self, project: Project, repository: Repository, red: SuiteRun, seconds: float) -> None:
        self._project = project
        self._repository = repository
        self._tree = red.tree
        self._failed = red.having("failed")
        self._deadline = time.monotonic() + seconds
        self._known: dict[str, Colour] = {red.tree: "red"}  # most commits to tests and docs need no run

    def colour_of(self, ancestor: Ancestor) -> Colour:
        self._seconds_left()
        with suppress(GitFailed):
            if copy_tree(self._repository, self._project.workspace, ancestor.tree):
                for tree in self._trees(ancestor.tree):
                    if tree not in self._known:
                        self._known[tree] = self._colour(tree)
                    if self._known[tree] != "unknown":
                        return self._known[tree]
        return "unknown"

    def _trees(self, old: str) -> Iterator[str]:
        """The old source under today's tests. Those may not load on it, so then the old tests with the new added."""
        workspace = self._project.workspace
        changes = workspace.changes(self._tree, old)
        yield workspace.mix(self._tree, old, [change.path for change in changes if change.kind == "source"])
        added = workspace.diff(workspace.base_tree, self._tree)
        yield workspace.patched(old, added.encode(), "-C1")

    def _colour(self, tree: str) -> Colour:
        run = self._run(tree)
        if self._is_green(run):
            # One lucky pass must not accuse a commit.
            return "green" if self._is_green(self._run(tree)) else "unknown"
        for today in self._failed:
            then = run.result(today.id)
            if then and _ending(then) == _ending(today):
                return "red"
        return "unknown"

    def _is_green(self, run: SuiteRun) -> bool:
        for today in self._failed:
            then = run.result(today.id)
            if then is None or then.status != "passed":
                return False
            if today.calls and not then.calls:  # it may have found an installed copy of the project
                return False
        return run.trusted

    def _run(self, tree: str) -> SuiteRun:
        tests = [result.id for result in self._failed]
        executor = self._project.executor
        run = executor.run_tests(tree, tests, purpose="earlier revision", trace=True, seconds=self._seconds_left())
        if run.out_of_time:
            raise _OutOfTime
        return run

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise _OutOfTime
        return left


def search_history(project: Project, repository: Repository, red: SuiteRun, *, seconds: float) -> History:
    """`red` is the run in which the tests were seen to fail."""
    commits = _commits(project, repository) if seconds > 0 else []
    if len(commits) < 2:
        return History()
    probe = _Probe(project, repository, red, seconds)
    search = Search(len(commits) - 1, lambda age: probe.colour_of(commits[age]))
    doubted = project.executor.saw_tests_unable_to_run
    out_of_time = False
    try:
        search.run()
    except (_OutOfTime, OutOfBudget):
        out_of_time = True
    project.executor.saw_tests_unable_to_run = doubted  # old code says nothing about today's suite
    return History(
        regression=_regression(search, commits),
        red=len(search.having("red")) - 1,
        unknown=len(search.having("unknown")),
        out_of_time=out_of_time,
    )


def _commits(project: Project, repository: Repository) -> list[Ancestor]:
    try:
        return ancestors(repository, project.workspace.base, _MOST_COMMITS)
    except GitFailed:  # a worker's copy may have the base alone
        return []


def _regression(search: Search, commits: Sequence[Ancestor]) -> Regression | None:
    if search.green is None:
        return None
    green, red = commits[search.green], commits[search.red]
    return Regression(
        last_green=Commit(id=green.commit, subject=green.subject[:200]),
        first_red=Commit(id=red.commit, subject=red.subject[:200]),
        suspects=search.green - search.red,
    )


def _ending(result: CaseResult) -> tuple[str, ...]:
    failure = result.failure
    return (result.status, failure.kind, failure.type) if failure else (result.status,)
