"""An issue's own example is run on the new source, whatever tests the author wrote."""

from collections.abc import Iterator
from typing import Literal

from ..facts import Fact
from ..findings import Objection
from .gate import Gate
from .work import Work, measured

ExampleStatus = Literal[
    "fixed",  # it does what the issue says that it should
    "unfixed",  # it gives the same error, or not the stated value
    "other-error",  # it raises something else, which the issue does not ask for
    "unknown",  # it could not be read or run, or it shows no fault on the old source
]


class Example(Fact):
    tree: str
    status: ExampleStatus
    says: str = ""  # a sentence on what it does now, or on why that is not known
    before: str = ""  # a sentence on what it did on the old source


class ExampleEvidence(Work):
    example: Example | None = None


def example_works(evidence: ExampleEvidence) -> Iterator[Objection]:
    if not evidence.report:
        return
    found = measured(evidence.example, evidence, "a run of the issue's example on this tree")
    if found.status == "unknown":
        yield Objection(
            f"The issue's example did not test the change. {found.says}", subject="example", severity="note"
        )
    elif found.status != "fixed":
        yield Objection(
            f"The issue's example still goes wrong: {found.says}",
            "Make the example work as the issue gives it.",
            subject="example",
            evidence=f"On the old source: {found.before}",
            review=found.status == "other-error",
            digest=found.says if found.status == "other-error" else "",
        )


EXAMPLE_WORKS = Gate(
    "example-works",
    example_works,
    means="The issue's own example no longer shows its fault.",
    needs="example",
    appeal="waive",
    in_check="if-red-with-issue",
    python_only="the issue's example was not run",
)
