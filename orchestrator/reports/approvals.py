"""Approvals, rejections and waivers in words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from ...policies.approvals import Presence
from ...policies.audit.adherence import Waiver
from ...policies.audit.answers import Approval, RunApproval
from ...policies.events import Answered
from ...policies.wording import counted

Given = TypeVar("Given", RunApproval, Waiver)
_PRESENCES: dict[Presence, str] = {
    "unattended": "unattended",
    "terminal": "at a terminal",
    "token": "with a server token",
    "account": "by a forge's account",
    "prompt": "in a prompt to an agent",
    "not-recorded": "not recorded",
}


def sentence(answer: Approval | Answered, subject: str | None = None) -> str:
    verb = "waived" if answer.finding else "approved"
    if not answer.approved:
        verb = "rejected"
    told = f"{answer.who} {verb} {subject or answer.subject}"
    return f"{told}: {answer.reason}" if answer.reason else told


def sentences(approvals: Sequence[Approval]) -> list[str]:
    """One for each answer. The log has a record for each finding that an answer was about."""
    answers = defaultdict[object, list[Approval]](list)
    for each in approvals:
        answers[each.who, each.approved, each.reason, each.finding is None].append(each)
    told: list[str] = []
    for first, *others in answers.values():
        findings = {each.finding for each in (first, *others)}
        subject = counted(len(findings), "finding") if len(findings) > 1 else first.finding
        told.append(sentence(first, subject))
    return told


def by_answer(records: Sequence[Given]) -> list[list[Given]]:
    """Those of many runs, with the records of one answer together."""
    answers = defaultdict[object, list[Given]](list)
    for each in records:
        answers[each.run_id, each.who, each.reason].append(each)
    return list(answers.values())


def totals(approvals: Sequence[Approval]) -> str:
    counts = Counter(each.presence for each in approvals)
    parts = [f"{counts[presence]:,} {words}" for presence, words in _PRESENCES.items() if counts[presence]]
    return f"{counted(len(approvals), 'approval or rejection', 'approvals and rejections')}: {', '.join(parts)}"
