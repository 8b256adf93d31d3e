"""Every edit to the source is accounted for: a test pins it, it makes no difference, or a person is asked."""

from typing import Literal

from ..facts import Fact
from .work import Work

EditStatus = Literal["pinned", "no-difference", "unpinned", "not-run"]


class Difference(Fact):
    """An input on which the old code and the new differ."""

    input: str
    old: str
    new: str
    test: str = ""  # the source of a test that would pin the new result, where one can be written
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


class AccountsEvidence(Work):
    accounts: Accounts | None = None
