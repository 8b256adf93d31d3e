"""A failing test may be updated only if a change that was announced broke it, and a person approves."""

import hashlib
from collections.abc import Iterator

from ..facts import Fact
from ..findings import Objection
from .gate import Gate
from .maintenance import FOR_ANY_EDIT, MaintenanceEvidence, reading_of
from .results import DEAD_CANARY, about, family, file_of, once_each, source_edits
from .work import measured

_NEEDED = "the history of the failing tests"
_MOST_NAMED = 5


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


class UpdateEvidence(MaintenanceEvidence):
    breaks: Breaks | None = None


def update_approved(evidence: UpdateEvidence) -> Iterator[Objection]:
    found = measured(evidence.breaks, evidence, _NEEDED)
    for index, (path, diff) in enumerate(found.diffs.items()):
        message = f"{path} holds old tests, which are frozen, and was updated.{_reasons(found, path)}"
        if index == 0:
            message += _left_failing(found)
        # The diff is part of the finding's id, so that an approval covers no other edit.
        subject = hashlib.sha256(diff.encode(errors="replace")).hexdigest()
        yield Objection(
            message, "A person must approve this.", path, subject=subject, evidence=diff[:6000], review=True
        )


UPDATE_APPROVED = Gate(
    "update-approved",
    update_approved,
    means="A person approves each edit to old tests.",
    revision=2,
    needs="breaks",
    appeal="approve",
)


def _reasons(found: Breaks, path: str) -> str:
    intents: dict[str, str] = {}
    for broken in found.breaks:
        if broken.passes and broken.test.startswith(f"{path}::"):
            intents[family(broken.test).partition("::")[2]] = broken.intent
    reasons = [f" {name}: {intent}." for name, intent in intents.items()]
    told = "".join(reasons[:_MOST_NAMED])
    if len(reasons) > _MOST_NAMED:
        told += f" And {len(reasons) - _MOST_NAMED} more."
    return told


def _left_failing(found: Breaks) -> str:
    tests = list(dict.fromkeys(family(broken.test) for broken in found.breaks if broken.doubt))
    if not tests:
        return ""
    return f" Left failing as regressions ({len(tests)}): {', '.join(tests[:_MOST_NAMED])}."


def only_obsolete(evidence: UpdateEvidence) -> Iterator[Objection]:
    found = measured(evidence.breaks, evidence, _NEEDED)
    if not found.canary_failed:
        yield DEAD_CANARY
    yield from source_edits(evidence.changes, "changed, so the runs do not compare.")
    if not any(broken.passes for broken in found.breaks):
        yield Objection("No test that failed passes now.", "Update an obsolete test, or give up.")
    yield from once_each(map(_about_break, found.breaks))
    failing = {_file_and_function(broken.test) for broken in found.breaks}
    for check in reading_of(evidence).reworded:
        if _file_and_function(check.test) not in failing:
            yield about(check.test, "was not failing, and its checks were changed.", "Leave it as it was.", check.old)


ONLY_OBSOLETE = Gate(
    "only-obsolete",
    only_obsolete,
    means="Only tests that an announced change broke are updated, and they check it.",
    needs="breaks",
    brings=(*FOR_ANY_EDIT, UPDATE_APPROVED.name),
)


def _file_and_function(test: str) -> tuple[str, str]:
    return file_of(test), family(test).rpartition("::")[2]


def _about_break(broken: Break) -> Objection:
    test = broken.test
    if broken.doubt and (broken.passes or broken.edited):
        remedy = "Leave it failing. If the change was meant, the user can say so with --issue."
        return about(test, f"may show a regression, and was changed: {broken.doubt}.", remedy, broken.failure)
    if broken.doubt:
        return about(test, f"is left failing, as a regression: {broken.doubt}. {broken.failure}", severity="warning")
    if not broken.passes:
        says = f"is left failing. Its first failure was announced ({broken.intent}); its later checks have not run."
        return about(test, says, "Finish it, or leave it.", broken.failure, "error" if broken.edited else "warning")
    if broken.passes_on_old_source:
        return about(test, "now passes on the old source too.", "Check the new behaviour, as strictly.")
    return about(test, f"was obsolete, and is updated. {broken.intent}", severity="note")
