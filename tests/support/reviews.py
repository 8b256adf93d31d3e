"""Results of a check that asks for review, for the tests of its reports."""

from redfirst.orchestrator import CheckResult
from redfirst.policies.findings import Finding, Objection, review_id
from redfirst.policies.gates.accounts import Account, Difference

PIN = "def test_tax():\n    assert tax(105) == 11"
UNPINNED = Account(
    path="shop/prices.py",
    line=12,
    status="unpinned",
    evidence="Old and new differ, and no test says so.",
    old="return cents // 10",
    new="return (cents + 5) // 10",
    digest="d1",
    difference=Difference(input="tax(cents=105)", old="10", new="11", test=PIN),
)
PINNED = Account(
    path="shop/cart.py",
    line=4,
    status="pinned",
    evidence="With it undone, test_total fails.",
    old="total = 0",
    new="total = shipping\nseen = set()",
    digest="d2",
)
EXPECTATION = Finding.of(
    "tests-kept",
    Objection("test_label expects another value.", "", "tests/test_a.py", 3, evidence="was: 5\nnow: 6", review=True),
)


def finding_on(edit, rule="edits-accounted"):
    told = Objection(
        edit.evidence, "Add a test.", edit.path, edit.line, evidence="retold", digest=edit.digest, review=True
    )
    return Finding.of(rule, told)


def review_of(*edits, more=(EXPECTATION,)):
    findings = (*(finding_on(edit) for edit in edits if not edit.holds), *more)
    return CheckResult(
        verdict="review",
        reason="A person must answer.",
        findings=findings,
        edits=edits,
        review_id=review_id(findings),
        exit_code=4,
    )


def made_of(text):
    """An edit with this text in every field."""
    difference = Difference(input=text, old=text, new=text, test=text)
    return Account(
        path=text, line=1, status="unpinned", evidence=text, old=text, new=text, digest="d", difference=difference
    )
