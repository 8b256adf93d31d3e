"""A person's leave for what a finding reports. It comes from whoever starts the command, never from the repo."""

import os
import pwd
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...policies.approvals import Actor, Door, Known
from ...policies.errors import BadInput
from ...policies.events import Answered
from ...policies.findings import REVIEW, Decision, Finding, review_id
from ...policies.gates.registry import GATES
from ...sandbox.git.repository import Repository
from .. import acting
from ..hooked import refuse_agent


@dataclass(frozen=True)
class Allowance:
    findings: Sequence[str] = ()
    reason: str = ""
    by: str | None = None
    known: Known | None = None

    def answers(self, repository: Repository) -> tuple[Answered, ...]:
        if self.findings and not (self.known and self.known.door == "hook"):  # there, the user has typed it
            refuse_agent("waive a finding")
        for finding in self.findings:
            found = re.fullmatch(r"(.+)-[0-9a-f]{8}", finding)
            if not found or found[1] not in (*GATES, REVIEW):
                remedy = "Copy it from the report; one looks like `review-1a2b3c4d` or `api-intact-1a2b3c4d`."
                raise BadInput(f"{finding[:100]!r} is not a finding's id.", remedy)
        reason = self.reason.strip() or "No reason was given."
        answers: list[Answered] = []
        for finding in dict.fromkeys(self.findings):
            by = self.by or person(repository)
            answers.append(
                Answered(approved=True, subject=finding, finding=finding, by=by, known=self.known, reason=reason)
            )
        return tuple(answers)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.findings and not self.reason.strip():
            return ("The log says that you waived a finding with no reason; give one with --reason.",)
        return ()


def unused(allowed: Sequence[str], decision: Decision) -> list[str]:
    """A note for each id that waived nothing."""
    review = review_id(decision.findings)
    used = {finding.id for finding in decision.findings if finding.waived}
    notes: list[str] = []
    for name in allowed:
        if name not in used and name != review:
            notes += lapsed([name], decision.blocking, review) or [f"--allow {name} waived nothing."]
    return notes


def lapsed(allowed: Sequence[str], blocking: Sequence[Finding], review: str | None) -> list[str]:
    """A note for each id that seems to have been given for an earlier form of these findings."""
    with_digests = {finding.rule for finding in blocking if finding.digest}
    asks_for_review = any(finding.review for finding in blocking)
    notes: list[str] = []
    for name in allowed:
        rule = name.rpartition("-")[0]
        if rule == REVIEW and asks_for_review and name != review:
            notes.append(f"{name} has lapsed: the list has changed, and its id is now {review}.")
        elif rule in with_digests and all(name != finding.id for finding in blocking):
            notes.append(f"{name} has lapsed, if it was given for an earlier form of this change.")
    return notes


NOTHING = Allowance()


def observe(door: Door) -> Known:
    """What can be known of this process. The user is the kernel's, since $USER is whatever the caller likes."""
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # as in a container
        user = str(os.getuid())
    # An agent's commands often inherit a terminal's output, but not its input. The hook's input is always a pipe.
    return Known(door=door, user=user, terminal=None if door == "hook" else os.isatty(0))


def current_actor(door: Door | None = None) -> Actor:
    """Whoever this process works for."""
    now = acting.current()
    if now.actor:
        return now.actor
    known = observe(door or now.door)
    return Actor(by=known.user or "", known=known)


def person(repository: Repository) -> str:
    """Anyone can tell git any name, so this is a claim too."""
    return "{} <{}>".format(*repository.identity())
