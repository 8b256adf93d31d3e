"""A test must leave room for any correct fix. One fix shows that it does not, when it had to copy from the test."""

from collections.abc import Iterator
from typing import Literal

from .. import symptoms
from ..facts import Fact
from ..findings import Objection
from .gate import Gate, Trait
from .results import about
from .work import Work, measured


class Detail(Fact):
    """Something that a red test uses and the fix brings, and that the repo had nowhere before."""

    test: str
    kind: Literal["name", "wording"]
    text: str


class Details(Fact):
    tree: str
    shared: tuple[Detail, ...] = ()


class DetailsEvidence(Work):
    details: Details | None = None


def any_fix(evidence: DetailsEvidence) -> Iterator[Objection]:
    if not evidence.frozen_tests:
        return
    found = measured(evidence.details, evidence, "what the red tests share with the fix")
    for detail in found.shared:
        if not symptoms.mentions(evidence.report.casefold(), detail.text.casefold()):
            says = f"relies on the {detail.kind} `{detail.text}`, which neither the report nor the repo has."
            yield about(detail.test, says, "Check only what any correct fix must do.")


ANY_FIX = Gate(
    "any-fix",
    any_fix,
    means="No red test relies on a name or a wording that only this fix has.",
    needs="details",
    traits=Trait.BLAMES_THE_TEST,
    python_only="the tests were not compared with the fix's new names and messages",
)
