"""Table tests of gates. A row gives facts as plain JSON, and says how the gate must answer."""

from dataclasses import dataclass, replace

from redfirst.policies.engine import judge
from redfirst.policies.evidence import Evidence

TEST = "tests/test_a.py::test_a"
OTHER = "tests/test_a.py::test_b"
NEW_TEST = {"path": "tests/test_a.py", "status": "added", "kind": "tests"}
SOURCE_EDIT = {"path": "shop/prices.py", "status": "modified", "kind": "source"}
DISCOUNT = "shop/prices.py::discount"
MUTANT = {
    "id": "m1",
    "path": "shop/prices.py",
    "function": "discount",
    "operator": "arithmetic",
    "line": 9,
    "column": 4,
    "end_line": 9,
    "end_column": 5,
    "old": "-",
    "new": "+",
}
DEAD_CANARY = "A planted test that must fail did not"
NO_EVIDENCE = "There is no evidence"
_USUAL = {"tree": "t", "changes": [NEW_TEST], "may_edit": ["tests"]}


@dataclass(frozen=True)
class Row:
    name: str
    allowed: bool
    says: tuple[str, ...]
    facts: dict
    gate: str = ""

    def __str__(self):
        return f"{self.gate}: {self.name}"


def allows(name, *remarks, **facts):
    """The gate holds, with exactly these remarks, each written as "warning: WORDS" or "note: WORDS"."""
    return Row(name, True, remarks, facts)


def refuses(*objections, **facts):
    """The gate refuses, with one objection for each of these pieces of text."""
    return Row(objections[0], False, tuple(f"error: {words}" for words in objections), facts)


def table(gate, usual, *rows):
    """Rows for one gate. Each row's facts are laid over `usual`."""
    return [replace(row, gate=gate, facts={**_USUAL, **usual, **row.facts}) for row in rows]


def check(row):
    decision = judge([row.gate], Evidence.model_validate(row.facts))
    findings = decision.findings if row.allowed else decision.blocking
    said = [f"{finding.severity}: {finding.message}" for finding in findings]
    assert (decision.allowed, len(said)) == (row.allowed, len(row.says)), said
    for finding, expected in zip(findings, row.says, strict=True):
        severity, _, words = expected.partition(": ")
        assert finding.severity == severity, said
        assert words in finding.message


def passed(test=TEST, **more):
    return {"id": test, "status": "passed", "calls": [DISCOUNT], **more}


def failed(test=TEST, **more):
    return passed(test, **{"status": "failed", "failure": {"kind": "assertion"}, **more})


def run(*results, **more):
    return {"tree": "t", "results": results, "canary_failed": True, **more}


def shape(test=TEST, **more):
    return {test: {"line": 1, "checks": ["value"], **more}}
