import ast

import pytest
from gate_rows import OTHER, TEST, allows, check, refuses, shape, table

from redfirst.agents.code.shapes import shape_of
from redfirst.policies.facts import Failure
from redfirst.policies.gates.red import is_weak

WEAK = "A wrong fix could pass"


def died_at(line):
    frame = {"path": "tests/test_a.py", "line": line, "function": "test_a", "origin": "tests"}
    return {"kind": "exception", "type": "KeyError", "frames": [frame]}


def reds(*tests):
    found = [{"id": test, "on_decoy": ["failed"], "executes": True, "failure": died_at(3)} for test in tests]
    return {"tree": "t", "tests": found}


TOLERANT = shape(tolerant=[(2, 5)])
ROWS = table(
    "strong-oracle",
    {"frozen_tests": [TEST]},
    allows("a strong red"),
    refuses(WEAK, weak_red=True),
    allows("a weak red that a person accepted", weak_red=True, weak_approved=True),
    refuses(WEAK, whole=True, dependence=reds(TEST), shapes=TOLERANT),
    allows("one strong red beside it", whole=True, dependence=reds(TEST, OTHER), shapes=TOLERANT | shape(OTHER)),
    allows("no red", whole=True, dependence=reds()),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)


@pytest.mark.parametrize(
    ("body", "weak"),
    [
        ("pass\nf()", False),
        ("try:\n f()\nexcept ValueError:\n pass", True),
        ("try:\n x = f()\nexcept ValueError:\n return\nassert x == 1", True),
        ("try:\n f()\nexcept Exception as e:\n assert not isinstance(e, KeyError)", True),
        ("try:\n f()\nexcept Exception as e:\n if type(e) is KeyError:\n  raise", True),
        ("try:\n f()\nexcept Exception as e:\n if type(e) is OSError:\n  return\n raise", True),
        ("try:\n f()\nexcept KeyError:\n pytest.fail()\nexcept Exception:\n pass", True),
        ("with contextlib.suppress(ValueError):\n f()", True),
        ("try:\n f()\nexcept KeyError:\n pytest.fail()", False),
        ("try:\n f()\nfinally:\n close()", False),
        ("try:\n f()\nexcept ValueError:\n pass\nelse:\n assert False", False),
        ("pass\nassert f() == 1\nwith suppress(OSError):\n clean_up()", False),
    ],
)
def test_a_test_is_weak_if_it_would_swallow_another_exception_where_it_dies(body, weak):
    lines = ["def test_a():", *(f" {line}" for line in body.split("\n"))]
    function = ast.parse("\n".join(lines)).body[0]
    assert is_weak(TEST, shape_of(function, {}), Failure.model_validate(died_at(3))) is weak
