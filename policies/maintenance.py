"""What was measured of work that edits old tests."""

from typing import Literal

from .facts import Fact
from .mutants import Mutant

# "unknown" differs between identical runs, with all that can be set held still.
Cause = Literal["order", "hash seed", "randomness", "clock", "time zone", "timing", "unknown"]
Evasion = Literal["sleep", "retry", "skip", "escape", "ordering"]


class Evaded(Fact):
    """A way round a failure that the edit brought in."""

    path: str
    line: int
    kind: Evasion
    code: str


class Rewording(Fact):
    """An old check that is no longer there as it was."""

    test: str
    old: str
    new: str = ""  # empty if nothing stands in its place
    weaker: bool


class Reading(Fact):
    tree: str
    evaded: tuple[Evaded, ...] = ()
    reworded: tuple[Rewording, ...] = ()
    unreadable: tuple[str, ...] = ()
    unittest_before: int = 0  # TestCase classes and their assertions, in the files that changed
    unittest_after: int = 0


class Kept(Fact):
    """The tests that an edit can reach, before and after."""

    tree: str
    passed_before: int
    lost: dict[str, str] = {}  # how each ends now
    no_time: tuple[str, ...] = ()
    canary_failed: bool


class Killing(Fact):
    """Some tests as they were and as they are, against the same mutants."""

    tests: tuple[str, ...]
    tried: int
    untried: int = 0
    killed_before: int | None  # not known of flaky tests, which are run only on a sample of the survivors
    killed_after: int
    spared: tuple[Mutant, ...] = ()  # the old tests kill them, and the new do not
    reworded: bool = False


class Killings(Fact):
    tree: str
    groups: tuple[Killing, ...] = ()


class Rate(Fact):
    failures: int = 0
    runs: int = 0


class Flake(Fact):
    test: str
    cause: Cause
    detail: str  # the condition under which it fails
    before: Rate
    after: Rate | None = None
    edited: bool = False  # its own function
    text: str = ""  # a failure; after the edit, if there was one

    @property
    def repaired(self) -> bool:
        return bool(self.before.failures and self.after and self.after.runs and not self.after.failures)

    def __str__(self) -> str:
        rates = f"Failures: {self.before.failures} of {self.before.runs} runs"
        rates += f" before, {self.after.failures} of {self.after.runs} after" if self.after else ""
        return f"{self.test} is flaky. Cause: {self.cause}; {self.detail}. {rates}."


class Flakiness(Fact):
    tree: str
    flakes: tuple[Flake, ...] = ()
    unsettled: dict[str, str] = {}  # tests that were steady under some condition and no longer are, with the failure
    always_failing: tuple[str, ...] = ()
    canary_failed: bool


class Hunk(Fact):
    """A change to the source on which a test's result depends."""

    path: str
    line: int
    commit: str = ""
    announced: str = ""  # the words that say it was meant, with where they are from


class Break(Fact):
    """A test that fails on the base."""

    test: str
    failure: str
    commit: str = ""  # the first in which it fails; empty if it was never seen to pass
    hunks: tuple[Hunk, ...] = ()
    stated: str = ""  # words that vouch for the whole of its new result
    crashes: bool = False  # the source raises something that nobody announced
    # The rest is of the test as the edit left it.
    edited: bool = False
    passes: bool = False
    passes_on_old_source: bool = False
    pins: tuple[Hunk, ...] = ()

    @property
    def doubt(self) -> str:
        """Why it may be a regression; empty if it is obsolete."""
        if self.stated:
            return ""
        if not self.commit:
            return "it passes in none of the recent commits"
        if self.crashes:
            return f"the source has raised this since {self.commit}, and nothing says that it should"
        silent = [hunk for hunk in (*self.hunks, *self.pins) if not hunk.announced]
        if silent:
            place = f"{silent[0].path}:{silent[0].line} ({silent[0].commit})"
            return f"it depends on the change at {place}, and nothing says that was meant"
        return "" if self.hunks else f"it has failed since {self.commit}, and no one change explains that"

    @property
    def intent(self) -> str:
        return self.stated or next((hunk.announced for hunk in self.hunks), "")


class Breaks(Fact):
    tree: str
    breaks: tuple[Break, ...] = ()
    diffs: dict[str, str] = {}  # of each file that the edit changed
    canary_failed: bool
