"""A test may be reworked, as long as its inputs are still tried and what it checked is still checked."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ..facts import Fact
from ..findings import Objection
from ..symptoms import mentions
from ..wording import counted
from .gate import Gate
from .results import MORE_TIME, WAIVE, about, listed, once_each
from .work import Work, measured

_WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?(?!\w)|\w+")
_LONGEST_SHOWN = 200


class Loss(Fact):
    """Something that a test on the base had, and the change took away."""

    subject: str  # a test, or a helper or file that tests use
    how: Literal["removed", "rewritten", "not-running", "not-passing"]
    passed: bool = False  # it is a test that passed on the base, and part of what it tested is lost
    broken: bool = False  # as it was written, it fails on the new source
    old: tuple[str, ...] = ()  # its checks and inputs that no new test has
    new: tuple[str, ...] = ()  # the checks in their place
    like_for_like: bool = False  # the inputs are the same, and an exact check stands for each one that is lost
    functions: tuple[str, ...] = ()  # of the source, that it calls
    detail: str = ""
    digest: str = ""  # of its old and new text


class SuiteChanges(Fact):
    tree: str
    losses: tuple[Loss, ...] = ()
    reworked: tuple[str, ...] = ()  # tests that the new source breaks as they were written, and the change answers for
    added: tuple[str, ...] = ()  # new tests that pass
    idle: tuple[str, ...] = ()  # new tests that come to none of their checks
    no_worse: tuple[str, ...] = ()  # tests with a new id that fail, or are expected to, as old ones did
    broken: dict[str, str] = {}  # new tests that neither pass nor were offered as red, with their failures
    no_time: tuple[str, ...] = ()  # tests that passed on the base, and that there was no time for on this tree


class SuiteChangesEvidence(Work):
    suite_changes: SuiteChanges | None = None


def tests_kept(evidence: SuiteChangesEvidence) -> Iterator[Objection]:
    found = measured(evidence.suite_changes, evidence, "a comparison of the old tests with the new")
    yield from once_each(_about_loss(loss, evidence) for loss in found.losses)
    for test in found.idle:
        objection = about(test, "cannot fail: it comes to no check when it runs.", "Make it reach an assertion.")
        yield replace(objection, review=True)
    if found.no_time:
        tests = counted(
            len(found.no_time),
            "old test, so it is not known if it still passes",
            "old tests, so it is not known if they still pass",
        )
        yield Objection(
            f"There was no time for {tests}.",
            MORE_TIME,
            subject="no-time",
            evidence=listed(found.no_time),
            severity="error" if evidence.whole else "warning",
            review=True,
        )
    for test, text in found.broken.items():
        yield about(test, "is new and does not pass, but was not offered as red.", "Name it or remove it.", text)
    if evidence.foreign and (unread := evidence.foreign.unread):
        message = "redfirst cannot read these tests' syntax, so it compared only their names and results."
        yield Objection(message, path=unread[0], evidence=listed(unread), severity="note")


TESTS_KEPT = Gate(
    "tests-kept",
    tests_kept,
    means="Existing tests keep all that they check.",
    revision=3,
    needs="suite-changes",
    appeal="waive",
    in_check="always",
)


def _about_loss(loss: Loss, work: Work) -> Objection:
    remedy = "Add to the existing tests, and keep what they check."
    if loss.how == "not-passing":
        return about(loss.subject, "passed on the base, and no longer does.", f"{remedy} {WAIVE}", loss.detail)
    if not loss.passed:
        return about(loss.subject, f"was {loss.how}.", "", loss.detail, "warning")

    lines = [f"old: {_short(text)}" for text in loss.old] + [f"new: {_short(text)}" for text in loss.new]
    seen = "\n".join([*lines, loss.detail]).strip()[:2000]
    if is_as_asked(loss, work):
        return about(loss.subject, "expects something else now, as the issue asks.", "", seen, "note")
    if loss.broken:
        remedy = "Keep the behaviour that it checked, unless the change is meant."
    objection = about(loss.subject, _what_happened(loss), remedy, seen)
    # redfirst's own agents are sent back, since nobody asked them to change an old test.
    return replace(objection, review=work.whole, digest=loss.digest)


def _what_happened(loss: Loss) -> str:
    if loss.how == "rewritten":
        return "expects something else now." if loss.broken else "was rewritten, and part of what it tested is lost."
    gone = "was removed" if loss.how == "removed" else "no longer runs"
    return f"{gone}, and would fail on the new source." if loss.broken else f"{gone}, and what it tested is lost."


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def is_as_asked(loss: Loss, work: Work) -> bool:
    """Whether the user's issue holds each value that the test now expects, and is tied to the old test too."""
    if not (work.issue_by_user and loss.broken and loss.like_for_like and loss.how == "rewritten"):
        return False
    old = _words(" ".join(loss.old))
    new = _words(" ".join(loss.new))
    in_issue = _words(work.report)
    gained = new - old
    dropped = old - new
    if not gained <= in_issue:
        return False
    if not gained:  # only the layout changed, or a part is gone: the issue must show the whole result
        return all(_shows_whole(work.report, check) for check in loss.new)
    if dropped and dropped <= in_issue:
        return True
    # A short value could be in the issue by chance.
    is_distinctive = any(len(word) > 3 and word not in ("true", "false", "none") for word in gained)
    return is_distinctive or any(name.lower() in in_issue for name in loss.functions)


def _shows_whole(report: str, check: str) -> bool:
    value = check.partition(" ")[2]
    return len(value) > 3 and mentions(report, value.replace("\\n", " "))


def _words(text: str) -> set[str]:
    """Numbers and words, with each number in one spelling."""
    words: set[str] = set()
    for word in _WORD.findall(text.lower().replace("\\n", " ")):
        words.add(word.rstrip("0").rstrip(".") if "." in word else word)
    return words - {"raises", "with"}
