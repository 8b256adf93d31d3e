"""The one graph of a run.

    intake → planner → [ test-writer or implementer → executor → policy → reviewer ]* → deliver
                              ↑_____________ refusal, with the reason _____________|

The part in brackets runs once for each phase of the skill. When only a person can decide, the run waits in `approval`.
A run that is to stop at its red test goes round once more, for a trial fix that is thrown away: see `proof.py`.
Each step, in `nodes.py`, names the step that should follow. The run goes there only if the policy allows it:
`policies/transitions.py` has every edge, and the rules for taking it.
"""

from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph  # pyright: ignore[reportMissingTypeStubs]

from ...policies.budget import OutOfBudget
from ...policies.events import Decided, Transition
from ...policies.transitions import EDGES, REVISION, Node, may_move
from ..runs.context import Context
from ..runs.order import Order
from . import nodes
from .journal import safe_to_repeat
from .run_state import RunState
from .state import Progress

STEPS: dict[Node, Callable[[RunState], Progress]] = {
    "intake": nodes.intake,
    "planner": nodes.planner,
    "test-writer": nodes.propose,
    "implementer": nodes.propose,
    "executor": nodes.executor,
    "policy": nodes.policy,
    "reviewer": nodes.reviewer,
    "approval": nodes.approval,
    "deliver": nodes.deliver,
}


class Checkpoint(TypedDict):
    progress: dict[str, Any]  # plain JSON, validated on entry to each step


def build_graph(context: Context, order: Order) -> Any:
    graph: Any = StateGraph(Checkpoint)
    for name, targets in EDGES.items():
        graph.add_node(name, _node(name, context, order))
        if targets:
            graph.add_conditional_edges(name, _next_step, list(targets))
        else:
            graph.add_edge(name, END)
    graph.add_edge(START, "intake")
    return graph


def _node(name: Node, context: Context, order: Order) -> Callable[[Checkpoint], Checkpoint]:
    def node(checkpoint: Checkpoint) -> Checkpoint:
        state = RunState(context, order, Progress.model_validate(checkpoint["progress"]))
        context.meter.budget = state.budget
        # A run that was killed takes its last step again.
        with safe_to_repeat(context, state.progress):
            context.go_on(state.progress.rebuilds)
            try:
                progress = STEPS[name](state)
            except OutOfBudget as spent:
                progress = _out_of_budget(state, name, str(spent))
            if EDGES[name]:
                progress = _authorise(state.at(progress), name)
        return _checkpoint(context, progress)

    return node


def _checkpoint(context: Context, progress: Progress) -> Checkpoint:
    """Adds what a resumed run must not lose: what was spent, logged and rebuilt, and what was learnt of the model."""
    changes: dict[str, object] = {"usage": context.meter.usage, "logged": context.log.count}
    changes["rebuilds"] = context.rebuilds
    if context.model:
        changes["habits"] = context.model.habits
    return Checkpoint(progress=progress.model_copy(update=changes).model_dump(mode="json"))


def _next_step(checkpoint: Checkpoint) -> str:
    return checkpoint["progress"]["next"]


def _out_of_budget(state: RunState, agent: Node, reason: str) -> Progress:
    usage = state.context.meter.usage
    facts: dict[str, Any] = {"budget": state.budget.model_dump(), "usage": usage.model_dump()}
    refusal = Decided(
        phase=state.phase_name,
        agent=agent,
        gates=(),
        tree="",
        allowed=False,
        rules=("budget",),
        reason=reason,
        facts=facts,
    )
    state.context.record(refusal)
    return state.progress.then("deliver", reason=reason)


def _authorise(state: RunState, source: Node) -> Progress:
    """A step that the policy refuses ends the run, and withdraws whatever it had claimed out of order."""
    move = state.move_from(source)
    decision = may_move(move)
    state.context.record(
        Transition(
            source=source,
            target=move.target,
            phase=state.phase_name,
            allowed=decision.allowed,
            rules=decision.rules,
            reason=decision.reason,
            revision=REVISION,
            facts=move.model_dump(mode="json"),
        )
    )
    if decision.allowed:
        return state.progress
    accepted = () if "red-before-green" in decision.rules else state.progress.accepted
    without_this_phase = state.progress.new_phase(accepted)
    ending = without_this_phase.then("deliver", reason=decision.reason)
    return _authorise(state.at(ending), source)  # the move to `deliver` is judged and logged too
