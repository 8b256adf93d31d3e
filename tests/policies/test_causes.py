"""Failures are grouped by what caused them."""

import pytest

from redfirst.policies.causes import causes, root_cause
from redfirst.policies.facts import CaseResult, Failure, SuiteRun


def raised(kind, message, *chain):
    return Failure(kind="exception", type=kind, message=message, causes=chain)


def run_with(*failures, uncollected=None):
    results = [CaseResult(id=f"t.py::test_{n}", status="error", failure=why) for n, why in enumerate(failures)]
    results.append(CaseResult(id="t.py::test_fine", status="passed"))
    results.append(CaseResult(id="t.py::test_known", status="xfailed", failure=raised("ValueError", "known")))
    return SuiteRun(tree="t", results=tuple(results), collection_errors=uncollected or {})


def test_the_largest_group_is_first_and_holds_tests_and_uncollected_files():
    lack = "No module named 'psycopg2'"
    wrapped = raised("ImproperlyConfigured", "Error loading the driver", f"ModuleNotFoundError: {lack}")
    other = raised("ModuleNotFoundError", "No module named 'psycopg3'")
    found = causes(run_with(other, wrapped, uncollected={"u.py": raised("ModuleNotFoundError", lack)}))
    assert [(cause.summary, cause.tests) for cause in found] == [
        (f"ModuleNotFoundError: {lack}", ("u.py", "t.py::test_1")),
        ("ModuleNotFoundError: No module named 'psycopg3'", ("t.py::test_0",)),
    ]
    assert found[1].example == other


@pytest.mark.parametrize(
    "one, other",
    [
        ("<Pool at 0x7f3a9c> is closed", "<Pool at 0x7fbb10> is closed"),
        ("no row 17 after 0.25s", "no row 4 after 12.5s"),
        ("no job 9f1c2d3e-aaaa-4bbb-8ccc-0123456789ab", "no job c0ffee00-1234-4bbb-9ddd-ba9876543210"),
        ("cannot open '/tmp/tmpab_x/db'", "cannot open '/tmp/tmpzq/db'"),
        ("t.py::test_0 has no database", "t.py::test_1 has no database"),
    ],
)
def test_what_varies_does_not_split_a_group(one, other):
    (found,) = causes(run_with(raised("OSError", one), raised("OSError", other)))
    assert found.summary == f"OSError: {one}"


@pytest.mark.parametrize(
    "failure, summary",
    [
        (raised("Misconfigured", "Set SECRET_KEY", "KeyError: 'SECRET_KEY'"), "Misconfigured: Set SECRET_KEY"),
        (
            raised("Down", "no cache", "Refused: localhost:6379 is down", "OSError: [Errno 111] Connection refused"),
            "Refused: localhost:6379 is down",
        ),
        (raised("OperationalError", "\nfailed:\n  no socket\nIs it on?"), "OperationalError: failed: no socket"),
        (raised("StopIteration", ""), "StopIteration"),
        (Failure(kind="timeout", message="did not end"), "did not end"),
        (Failure(kind="crash", message="Python ended", text="Python ended\nx\nNo pytest"), "Python ended: No pytest"),
    ],
)
def test_the_root_cause_is_the_innermost_that_explains(failure, summary):
    assert root_cause(failure) == summary
