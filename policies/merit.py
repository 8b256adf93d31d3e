"""What new tests that pass add to a suite."""

from .facts import Fact
from .mutants import Mutant


class Merit(Fact):
    """One new or edited test function."""

    id: str
    cases: tuple[str, ...]  # as collected; one for each set of parameters
    unsteady: dict[str, str] = {}  # cases that did not always pass, with when and how
    breaks: tuple[str, ...] = ()  # old tests that fail when they run after it
    asserts: bool
    spots: tuple[str, ...] = ()  # statements and branches that neither the old suite nor an earlier new test covers
    kills: tuple[str, ...] = ()  # likewise, ids of mutants

    @property
    def steady(self) -> list[str]:
        return [case for case in self.cases if case not in self.unsteady]


class Score(Fact):
    statements: int
    statements_covered: int
    branches: int
    branches_covered: int
    mutants: int  # those that there was time to try, the same before and after
    killed: int


class Gains(Fact):
    tree: str
    paths: tuple[str, ...]
    tests: tuple[Merit, ...]
    before: Score
    after: Score
    gained: tuple[str, ...] = ()  # statements and branches
    missed: tuple[str, ...] = ()
    newly_killed: tuple[Mutant, ...] = ()
    survivors: tuple[Mutant, ...] = ()
    untried: int = 0
    already_failing: tuple[str, ...] = ()
    disturbed: tuple[str, ...] = ()  # old tests that fail after the new ones, with no one of those to blame
    new_imports: dict[str, tuple[str, ...]] = {}  # by test file: packages that the repo did not use
    canary_failed: bool

    @property
    def summary(self) -> str:
        before, after = self.before, self.after
        return (
            f"Branches: {before.branches_covered} → {after.branches_covered} of {after.branches}. "
            f"Statements: {before.statements_covered} → {after.statements_covered} of {after.statements}. "
            f"Mutants killed: {before.killed} → {after.killed} of {after.mutants}."
        )
