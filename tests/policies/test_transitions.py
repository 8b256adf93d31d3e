"""Which step may follow which, and what a run may claim."""

import pytest

from redfirst.policies.transitions import Move, Passed, Stage, may_move, outcome_of

TEST = "tests/test_a.py::test_a"
STAGES = (
    Stage(name="red", agent="test-writer", gates=("fails-as-reported",)),
    Stage(name="green", agent="implementer", gates=("passes",)),
)
RED = Passed(phase="red", start_tree="b", tree="r", gates=("fails-as-reported",), tests=(TEST,), oracle="no-crash")
WEAK = RED.model_copy(update={"oracle": "differs-from-reported"})
GREEN = Passed(phase="green", start_tree="r", tree="g", gates=("passes",), tests=(TEST,))


@pytest.mark.parametrize(
    ("source", "target", "facts", "refused_by"),
    [
        ("reviewer", "implementer", {"passed": (RED,)}, None),
        ("planner", "implementer", {}, "red-before-green"),
        ("reviewer", "deliver", {"passed": (GREEN,)}, "red-before-green"),
        ("reviewer", "deliver", {"passed": (RED, GREEN.model_copy(update={"start_tree": "x"}))}, "red-before-green"),
        ("test-writer", "reviewer", {"tree": "r", "allowed_tree": "r"}, "known-edge"),
        ("policy", "reviewer", {"tree": "r", "allowed_tree": "older"}, "judged-first"),
        ("policy", "test-writer", {"attempt": 4}, "within-attempts"),
        ("reviewer", "implementer", {"passed": (WEAK,), "uses_model": True}, "strong-oracle"),
        ("reviewer", "implementer", {"passed": (WEAK,)}, None),
    ],
)
def test_the_order_of_steps(source, target, facts, refused_by):
    decision = may_move(
        Move(
            **{
                "source": source,
                "target": target,
                "base_tree": "b",
                "stages": STAGES,
                "passed": (),
                "attempts": 4,
                **facts,
            }
        )
    )
    assert (None if decision.allowed else decision.rules[0]) == refused_by


def test_fixed_needs_the_very_tests_that_were_red():
    assert outcome_of(STAGES, (RED, GREEN), 2) == "fixed"
    assert outcome_of(STAGES, (RED, GREEN.model_copy(update={"tests": ("other",)})), 2) != "fixed"
    assert [outcome_of(STAGES, (RED,), wanted) for wanted in (1, 2)] == ["reproduced", "not-fixed"]
