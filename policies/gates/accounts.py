"""Every edit to the source is accounted for: a test pins it, it makes no difference, or a person is asked."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ..facts import Fact
from ..findings import Objection
from .gate import Gate, Trait
from .public_api import PublicApiEvidence
from .regressions import RegressionsEvidence
from .results import MORE_TIME
from .work import measured

EditStatus = Literal["pinned", "no-difference", "unpinned", "not-run"]
GONE = "gone"  # the new result of a name that is no longer there


class Difference(Fact):
    """An input on which the old code and the new differ."""

    input: str
    old: str
    new: str
    test: str = ""  # the source of a test that would pin the new result, where one can be written
    copied_from: str = ""  # the id of the suite's test that it is a varied copy of, and whose file it needs
    # False if callers may never see it: only a message or a stored value differs, or the state was set by force.
    certain: bool = True


class Account(Fact):
    """One edit, or several that can only be undone together, and what is known of it."""

    path: str
    line: int  # in the new file; for a removal, the line before which it stood
    status: EditStatus
    evidence: str  # a sentence
    old: str = ""  # the text, shortened
    new: str = ""
    digest: str = ""  # of the whole old and new text, and not of their place
    function: str = ""
    tests: tuple[str, ...] = ()  # that pin it
    difference: Difference | None = None
    completes: bool = False  # it only completes a pinned fix

    @property
    def holds(self) -> bool:
        return self.status in ("pinned", "no-difference") or self.completes


class Accounts(Fact):
    tree: str
    edits: tuple[Account, ...] = ()
    asks_for_red: bool = True  # False if the user has called the change a refactoring


class AccountsEvidence(RegressionsEvidence, PublicApiEvidence):
    accounts: Accounts | None = None


_NEEDED = "an account of the edits"
_PIN_IT = "Add a test that fails without this edit, or undo the edit."


def red_first(evidence: AccountsEvidence) -> Iterator[Objection]:
    found = measured(evidence.accounts, evidence, _NEEDED)
    proof = evidence.proof
    had_no_time = proof and (proof.unfinished or any(trial.had_no_time for trial in proof.trials))
    if proof and had_no_time and proof.behaviour and not evidence.frozen_tests:
        message = "There was no time to see whether a test fails on the old source and passes on the new."
        yield Objection(message, MORE_TIME, proof.behaviour[0])
        return
    for edit in found.edits:
        if _is_untested_change(edit, evidence):
            yield _about(edit, "changes behaviour, and no test fails without the change.", _PIN_IT, review=False)


RED_FIRST = Gate(
    "red-first",
    red_first,
    means="A change of behaviour has a test that fails without it.",
    revision=2,
    needs="accounts",
    appeal="waive",
    traits=Trait.TRIES_OLD_SOURCE,
    in_check="if-red",
)


def edits_accounted(evidence: AccountsEvidence) -> Iterator[Objection]:
    found = measured(evidence.accounts, evidence, _NEEDED)
    for edit in found.edits:
        is_untested_change = _is_untested_change(edit, evidence)
        if edit.holds or (is_untested_change and found.asks_for_red):  # `red-first` says that
            continue
        if _is_lost_name(edit, evidence):  # `api-intact` says that
            continue
        if is_untested_change:
            yield _about(edit, "changes behaviour, in a change that must keep it.", "Undo the edit.", review=False)
        elif edit.status == "unpinned":
            yield _about(edit, "makes a difference that no test pins.", _PIN_IT, review=True)
        else:
            objection = _about(edit, "was not shown to keep behaviour, and no test pins it.", _PIN_IT, review=True)
            yield objection if found.asks_for_red else replace(objection, remedy="", severity="warning")


EDITS_ACCOUNTED = Gate(
    "edits-accounted",
    edits_accounted,
    means="A test pins each edit to the source, or it makes no difference.",
    needs="accounts",
    appeal="waive",
    in_phase="after-red",
    in_check="always",
)


def _is_untested_change(edit: Account, evidence: AccountsEvidence) -> bool:
    """Behaviour is shown to differ, and the tests show nothing of it: none is red, and no old one fails or changed."""
    if edit.holds or not (edit.difference and edit.difference.certain) or evidence.frozen_tests:
        return False
    suspects = evidence.regressions.suspects if evidence.regressions else ()
    losses = evidence.suite_changes.losses if evidence.suite_changes else ()
    return all("passed" in suspect.after for suspect in suspects) and not any(loss.passed for loss in losses)


def _is_lost_name(edit: Account, evidence: AccountsEvidence) -> bool:
    if edit.difference is None or edit.difference.new != GONE:
        return False
    return any(
        broken.certain and f"{edit.difference.input}.".startswith(f"{broken.name}.") for broken in evidence.api or ()
    )


def _about(edit: Account, says: str, remedy: str, *, review: bool) -> Objection:
    seen = [edit.evidence]
    if difference := edit.difference:
        seen += [f"input: {difference.input}", f"old: {difference.old}", f"new: {difference.new}", difference.test]
    place = f"`{edit.function}`" if edit.function else edit.path
    return Objection(
        f"An edit to {place} {says}",
        remedy,
        edit.path,
        edit.line,
        subject=edit.function,
        evidence="\n".join(seen).strip(),
        review=review,
        digest=edit.digest,
    )
