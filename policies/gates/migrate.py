"""Moving tests from unittest to pytest."""

from collections.abc import Iterator

from ..findings import Objection
from .gate import Gate, Trait
from .maintenance import FOR_ANY_EDIT, MaintenanceEvidence, reading_of


def leaves_unittest(evidence: MaintenanceEvidence) -> Iterator[Objection]:
    found = reading_of(evidence)
    if found.unittest_after >= found.unittest_before:
        yield Objection("The tests use no less of unittest than they did.", "Convert at least one TestCase.")


LEAVES_UNITTEST = Gate(
    "leaves-unittest",
    leaves_unittest,
    means="The tests use less of unittest than they did.",
    needs="reading",
    traits=Trait.NEEDS_PYTEST,
    brings=FOR_ANY_EDIT,
)
