"""Which step of a run may follow which, and what a run may then claim."""

from collections.abc import Callable
from typing import Literal

from .facts import WEAK_ORACLE, Fact, Oracle
from .findings import Decision, Finding, Objection
from .gates.gate import Trait
from .gates.registry import has_trait

Node = Literal[
    "intake", "planner", "test-writer", "implementer", "executor", "policy", "reviewer", "approval", "deliver"
]
Outcome = Literal[
    "reproduced", "fixed", "improved", "answered", "not-reproduced", "not-fixed", "not-improved", "waiting", "error"
]

REVISION = 1  # raise it when the same move may get another answer, or when `Move` loses a field
_WRITERS: tuple[Node, ...] = ("test-writer", "implementer")
EDGES: dict[Node, tuple[Node, ...]] = {
    "intake": ("planner", "deliver"),
    "planner": (*_WRITERS, "deliver"),
    "test-writer": ("executor", "test-writer", "deliver"),
    "implementer": ("executor", *_WRITERS, "approval", "deliver"),
    "executor": ("policy", "deliver"),
    "policy": ("reviewer", "executor", *_WRITERS, "approval", "deliver"),
    "reviewer": ("executor", *_WRITERS, "approval", "deliver"),
    "approval": (*_WRITERS, "policy", "deliver"),
    "deliver": (),
}


class Stage(Fact):
    """A phase of the skill, as far as order depends on it."""

    name: str
    agent: Node
    gates: tuple[str, ...]

    @property
    def is_red(self) -> bool:
        return has_trait(self.gates, Trait.RED)


class Passed(Fact):
    """A phase whose work the policy allowed and the reviewer approved."""

    phase: str
    start_tree: str
    tree: str
    gates: tuple[str, ...]
    tests: tuple[str, ...] = ()
    oracle: Oracle | None = None
    weak: bool = False  # a wrong fix could pass its red tests, whatever their oracle is called
    held: bool = False  # its tests were free to fail, and all passed; that leaves nothing for a later phase

    @property
    def is_red(self) -> bool:
        return not self.held and has_trait(self.gates, Trait.RED)


def has_weak_red(passed: tuple[Passed, ...]) -> bool:
    return any(step.weak or step.oracle == WEAK_ORACLE for step in passed)


class Move(Fact):
    source: Node
    target: Node
    base_tree: str
    stages: tuple[Stage, ...]
    passed: tuple[Passed, ...]
    tree: str | None = None  # the work on trial
    allowed_tree: str | None = None  # the last tree that the gates allowed
    attempt: int = 0
    attempts: int
    uses_model: bool = False  # the strategy that is next to work
    approved: bool = False  # a person has accepted a weak oracle


def may_move(move: Move) -> Decision:
    refusals: dict[str, Finding] = {}
    for name, rule in _RULES.items():
        if why := rule(move):
            refusals[name] = Finding.of(name, Objection(why))
    if refusals:
        return Decision(allowed=False, rules=tuple(refusals), findings=tuple(refusals.values()))
    return Decision(allowed=True, rules=tuple(_RULES))


def outcome_of(stages: tuple[Stage, ...], passed: tuple[Passed, ...], wanted: int) -> Outcome:
    """What may be claimed when the first `wanted` phases were the goal."""
    done = len(passed) >= wanted
    red = next((step for step in passed if step.is_red), None)
    if red is None:
        if any(step.held for step in passed):
            return "improved"
        if any(stage.is_red for stage in stages):
            return "not-reproduced"
        return "improved" if done and passed else "not-improved"
    last = passed[-1]
    if done and has_trait(last.gates, Trait.GREEN) and set(red.tests) <= set(last.tests):
        return "fixed"
    return "reproduced" if done else "not-fixed"


def _known_edge(move: Move) -> str | None:
    if move.target not in EDGES[move.source]:
        return f"The graph has no step from {move.source} to {move.target}."
    return None


def _in_order(move: Move) -> str | None:
    """Phases pass in the skill's order, each from the tree on which the one before ended. So red precedes green."""
    tree = move.base_tree
    for index, step in enumerate(move.passed):
        if index >= len(move.stages) or step.start_tree != tree or not _fulfils(step, move.stages[index]):
            return f"The phase {step.phase} did not pass its gates in its turn."
        tree = step.tree
    if move.target in _WRITERS and move.target != _whose_turn(move):
        return f"It is not the {move.target}'s turn."
    return None


def _fulfils(step: Passed, stage: Stage) -> bool:
    return step.phase == stage.name and set(stage.gates) <= set(step.gates)


def _whose_turn(move: Move) -> Node | None:
    remaining = move.stages[len(move.passed) :]
    if not remaining or any(step.held for step in move.passed):
        return None
    return remaining[0].agent


def _judged_first(move: Move) -> str | None:
    if move.target == "reviewer" and (move.tree is None or move.tree != move.allowed_tree):
        return "The gates have not allowed this tree."
    return None


def _within_attempts(move: Move) -> str | None:
    if move.target in _WRITERS and move.attempt >= move.attempts:
        return f"All {move.attempts} attempts are spent."
    return None


def _strong_oracle(move: Move) -> str | None:
    weak = any(step.oracle == WEAK_ORACLE for step in move.passed)
    if move.target == "implementer" and move.uses_model and weak and not move.approved:
        return "No model fixes against a weak oracle until a person approves."
    return None


_RULES: dict[str, Callable[[Move], str | None]] = {
    "known-edge": _known_edge,
    "red-before-green": _in_order,
    "judged-first": _judged_first,
    "within-attempts": _within_attempts,
    "strong-oracle": _strong_oracle,
}
