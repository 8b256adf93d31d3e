"""A find's test must be the code that was run."""

import ast

import pytest

from redfirst.agents.test_writer.amplify.names import name_for
from redfirst.agents.test_writer.amplify.render import render

NAMES = "first_name_of_the_borrower, last_name_of_the_borrower"


def find(steps=(), code="RESULT", expected="1"):
    checks = [{"before": "", "code": code, "relation": "==", "expected": expected, "effect": ""}]
    about = {"result": "result", "changes": [], "subject": "fee", "without": [], "entry": "", "is_unittest": False}
    return {"steps": list(steps), "action": "fee(days)", "checks": checks, **about}


def rendered(found, header="def test_old():"):
    return ast.parse(render(found, "test_new", ast.parse(f"{header} pass").body[0], "")).body[-1]


@pytest.mark.parametrize(
    "step",
    [
        f"days = [len(first_name_of_the_borrower) for {NAMES} in borrowers]",
        f"days = kind == '{'long ' * 20}' and 3",
    ],
)
def test_a_long_line_keeps_its_meaning(step):
    assert ast.unparse(rendered(find([step])).body[0]) == step


def test_the_hosts_parameters_are_kept_whatever_their_kind():
    test = rendered(find(), "def test_old(app, days=3, *, client, **mocks):")
    assert ast.unparse(test.args) == "app, days=3, *, client, **mocks"


def test_a_status_that_is_no_number_does_not_stop_the_naming():
    assert name_for(find(code="RESULT.status_code", expected='"too late"'), [], str, ()) == "test_fee_gives_too_late"
