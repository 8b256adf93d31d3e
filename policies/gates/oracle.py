"""A test that a wrong fix can pass does not prove a fix, so a person must look at it."""

import hashlib
from collections.abc import Iterator

from ..findings import Objection
from .accounts import AccountsEvidence
from .dependence import DependenceEvidence, sound_reds
from .gate import Gate
from .red import is_weak
from .results import file_of


class OracleEvidence(DependenceEvidence, AccountsEvidence):
    weak_red: bool = False  # the red of an earlier phase was weak
    weak_approved: bool = False  # a person accepted that before the fix was written


def strong_oracle(evidence: OracleEvidence) -> Iterator[Objection]:
    tests = _weak_tests(evidence)
    if not tests or evidence.weak_approved:
        return
    yield Objection(
        f"A wrong fix could pass {tests[0]}: it accepts any other result, or another exception.",
        "Read the fix, and allow it if it is right. Or state the right result, so that a test can assert it.",
        file_of(tests[0]),
        subject=tests[0].partition("[")[0],
        review=True,
        digest=_digest_of_the_fix(evidence),
    )


STRONG_ORACLE = Gate(
    "strong-oracle",
    strong_oracle,
    means="A red test says what the right result is, or a person has read the fix.",
    appeal="approve",
    in_phase="after-red",
    in_check="if-red",
)


def _weak_tests(evidence: OracleEvidence) -> list[str]:
    """The red tests, if all are weak. One strong test is enough."""
    if evidence.weak_red:
        return sorted(evidence.frozen_tests)
    if not evidence.whole or evidence.dependence is None:
        return []
    reds = sound_reds(evidence.dependence)
    failures = {test.id: test.failure for test in evidence.dependence.tests}
    if all(is_weak(test, evidence.shapes.get(test), failures[test]) for test in reds):
        return sorted(reds)
    return []


def _digest_of_the_fix(evidence: OracleEvidence) -> str:
    """The edits alone, where they are known: unlike whole files, they survive a rebase."""
    if evidence.accounts and evidence.accounts.edits:
        parts = [edit.digest for edit in evidence.accounts.edits]
    else:
        parts = [change.blob for change in evidence.changes if change.kind == "source"]
    return hashlib.sha256(" ".join(sorted(parts)).encode()).hexdigest()
