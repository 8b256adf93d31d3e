"""The one state machine. A skill's phases drive it, and every edge goes through the policy.

intake → planner → [ test-writer or implementer → executor → policy → reviewer ]* → deliver
                          ↑_____________ refusal, with the reason _____________|
"""

import sqlite3
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypedDict, cast

import langsmith
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph  # pyright: ignore[reportMissingTypeStubs]
from langgraph.types import Command

from ...agents.outside import Turn
from ...policies.budget import OutOfBudget
from ...policies.errors import BadInput, DependencyFailed
from ...policies.events import Answered, Decided, Transition
from ...policies.transitions import EDGES, Node, may_move
from ..runs.context import Context
from ..runs.order import Order
from . import nodes
from .journal import repeatable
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


class Machine:
    def __init__(self, context: Context, order: Order, saver: SqliteSaver) -> None:
        self._context, self._order = context, order
        self._config: Any = {"configurable": {"thread_id": order.run_id}}
        graph: Any = StateGraph(Checkpoint)
        for name, targets in EDGES.items():
            graph.add_node(name, self._step(name))
            if targets:
                graph.add_conditional_edges(name, _next_step, list(targets))
            else:
                graph.add_edge(name, END)
        graph.add_edge(START, "intake")
        self._graph = graph.compile(checkpointer=saver)

    @classmethod
    @contextmanager
    def open(cls, context: Context, order: Order) -> Generator["Machine"]:
        file = context.folder.checkpoints
        with _explained(file), closing(sqlite3.connect(file, check_same_thread=False)) as connection:
            yield cls(context, order, SqliteSaver(connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None)))

    @property
    def progress(self) -> Progress:
        """As of the last checkpoint."""
        return Progress.model_validate(self._state.values.get("progress", {}))

    @property
    def paused(self) -> bool:
        return self.progress.next == "approval" and bool(self._state.interrupts)

    @property
    def awaits_client(self) -> bool:
        return self._order.outside and self.progress.next != "approval" and bool(self._state.interrupts)

    @property
    def begun(self) -> bool:
        return self._state.created_at is not None

    @property
    def _state(self) -> Any:
        with _explained(self._context.folder.checkpoints):
            return self._graph.get_state(self._config)

    def go(self, answer: Answered | Turn | None = None) -> None:
        """From the last checkpoint, or from the start when there is none."""
        first: object = None
        if not self.begun:
            first = Checkpoint(progress=Progress().model_dump(mode="json"))
        elif answer:
            # Calling `Command[Any]` raises on early releases of Python 3.11.
            first = cast("Command[Any]", Command(resume=answer.model_dump(mode="json")))
        # An inherited LANGCHAIN_TRACING_V2 would otherwise upload the state.
        with _explained(self._context.folder.checkpoints), langsmith.tracing_context(enabled=False):  # pyright: ignore[reportUnknownMemberType]
            self._graph.invoke(first, self._config, durability="sync")

    def _step(self, name: Node) -> Callable[[Checkpoint], Checkpoint]:
        def step(checkpoint: Checkpoint) -> Checkpoint:
            state = RunState(self._context, self._order, Progress.model_validate(checkpoint["progress"]))
            context = self._context
            context.meter.budget = state.budget
            with repeatable(context, state.progress):
                try:
                    progress = STEPS[name](state)
                except OutOfBudget as spent:
                    progress = _out_of_budget(state, name, str(spent))
                if EDGES[name]:
                    progress = _authorise(state.at(progress), name)
            habits = context.model.habits if context.model else progress.habits
            reached = {"usage": context.meter.usage, "habits": habits, "logged": context.log.count}
            return Checkpoint(progress=progress.model_copy(update=reached).model_dump(mode="json"))

        return step


@contextmanager
def _explained(checkpoints: Path) -> Generator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        remedy = "Check the disk's free space and permissions."
        raise DependencyFailed(f"The run's state cannot be saved: {error}.", remedy) from error
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{checkpoints} is damaged: {error}.", "Start the run again.") from error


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
            facts=move.model_dump(mode="json"),
        )
    )
    if decision.allowed:
        return state.progress
    accepted = () if "red-before-green" in decision.rules else state.progress.accepted
    return _authorise(state.at(state.progress.new_phase(accepted).then("deliver", reason=decision.reason)), source)
