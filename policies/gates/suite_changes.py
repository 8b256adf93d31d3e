"""A test may be reworked, as long as what it ran and what it checked are still run and checked."""

from collections.abc import Iterator
from typing import Literal

from ..facts import Fact
from ..findings import Objection
from ..wording import counted
from .gate import Gate
from .results import MORE_TIME, WAIVE, about, listed, once_each
from .work import Work, measured


class Loss(Fact):
    """Something that a test on the base had, and the change took away."""

    subject: str  # a test, or a helper or file that tests use
    how: Literal["removed", "rewritten", "not-passing"]
    passed: bool = False  # it is a test that passed on the base
    lines: tuple[str, ...] = ()  # "path:line" of source that it runs, and the tests in its place do not
    values: tuple[str, ...] = ()  # what it checked, and they do not
    now_red: bool = False  # as rewritten, it fails on the old source
    traced: bool = True  # otherwise `lines` was not measured
    detail: str = ""


class SuiteChanges(Fact):
    tree: str
    losses: tuple[Loss, ...] = ()
    added: tuple[str, ...] = ()  # new tests that pass
    broken: dict[str, str] = {}  # new tests that neither pass nor were offered as red, with their failures
    no_time: tuple[str, ...] = ()  # tests that passed on the base, and that there was no time for on this tree


class SuiteChangesEvidence(Work):
    suite_changes: SuiteChanges | None = None


def tests_kept(evidence: SuiteChangesEvidence) -> Iterator[Objection]:
    found = measured(evidence.suite_changes, evidence, "a comparison of the old tests with the new")
    yield from once_each(map(_about_loss, found.losses))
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
    revision=2,
    needs="suite-changes",
    appeal="waive",
    in_check="always",
)


def _about_loss(loss: Loss) -> Objection:
    remedy = f"Add to the existing tests, and keep what they check. {WAIVE}"
    if loss.how == "not-passing":
        return about(loss.subject, "passed on the base, and no longer does.", remedy, loss.detail)
    if not loss.passed:
        return about(loss.subject, f"was {loss.how}.", "", loss.detail, "warning")

    lost: list[str] = []
    if loss.lines:
        lost.append(f"no longer run: {', '.join(loss.lines[:10])}")
    if loss.values and not loss.now_red:
        lost.append(f"no longer checked: {', '.join(loss.values[:10])}")
    seen = "\n".join([*lost, loss.detail]).strip()
    if lost:
        return about(loss.subject, f"was {loss.how}, and part of what it tested is lost.", remedy, seen)
    kept = "what it ran is still run" if loss.traced else "only in Python can redfirst tell if the same lines still run"
    return about(loss.subject, f"was {loss.how}, and {kept}.", "", seen, "warning")
