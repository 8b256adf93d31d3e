"""What running a change's tests on both sides of it showed."""

from .facts import Fact, Failure

NO_TIME = "out-of-time"  # the status of a test that its run did not reach within the time limit


class Trial(Fact):
    """One test. A status is the runner's, "unloadable" if its file did not load, NO_TIME or "missing"."""

    id: str
    changed: bool  # the change adds or edits it
    on_base: str
    after: tuple[str, ...]  # in each run on the head
    before: str | None = None  # on the old source; None if it was not tried there
    text: str = ""  # its failure on the head
    unlisted: bool = False  # the project's own test command does not run it

    @property
    def is_green(self) -> bool:
        return set(self.after) == {"passed"}

    @property
    def had_no_time(self) -> bool:
        return NO_TIME in (*self.after, self.before)

    @property
    def turned_green(self) -> bool:
        return self.is_green and not self.unlisted and self.before in ("failed", "error", "unloadable")


class Proof(Fact):
    tree: str
    behaviour: tuple[str, ...]  # changed source files, less those where only layout, docs or a version changed
    misplaced: tuple[str, ...] = ()  # changed files that count as tests by their names, but seem to be source
    trials: tuple[Trial, ...] = ()
    unloadable: dict[str, str] = {}  # test files that the change adds or breaks, with the error
    unfinished: tuple[str, ...] = ()  # tests that the head's run did not reach
    hidden: tuple[str, ...] = ()  # tests that the project's own command ran on the base, and no longer does
    canary_failed: bool = True


class Reliance(Fact):
    """Why one test turned green."""

    id: str
    missing: str | None = None  # the name for lack of which it failed on the old source
    checks: bool = True  # it asserts something
    on_decoy: tuple[str, ...]  # its statuses on the old behaviour under the new text and names
    calls_alias: bool = False  # the missing name is a class or an alias, and the test ran source through it
    bystander: bool = False  # it did not load on the old source, through no need of its own
    executes: bool | None = None  # it runs a changed function; None if it may rely on changed data instead
    failure: Failure | None = None  # on the old source


class Dependence(Fact):
    tree: str
    tests: tuple[Reliance, ...] = ()
    untested: tuple[str, ...] = ()  # "path::name" of changed functions that no test on trial was seen to enter
