"""The one state machine. A skill's phases drive it, and every edge goes through the policy.

intake → planner → [ test-writer or implementer → executor → policy → reviewer ]* → deliver
                          ↑_____________ refusal, with the reason _____________|
"""

import sqlite3
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager
from typing import Any, TypedDict

import langsmith
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph  # pyright: ignore[reportMissingTypeStubs]
from langgraph.types import Command

from ..policies.budget import OutOfBudget
from ..policies.events import Answered, Decided, Transition
from ..policies.moves import EDGES, Node, may_move
from . import nodes
from .context import Context
from .course import Course
from .state import Order, Progress

STEPS: dict[Node, Callable[[Course], Progress]] = {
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


class State(TypedDict):
    progress: dict[str, Any]  # plain JSON, validated on entry to each step


class Machine:
    def __init__(self, context: Context, order: Order, saver: SqliteSaver) -> None:
        self._context, self._order = context, order
        self._config: Any = {"configurable": {"thread_id": order.run_id}}
        graph: Any = StateGraph(State)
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
        with closing(sqlite3.connect(context.folder.checkpoints, check_same_thread=False)) as connection:
            yield cls(context, order, SqliteSaver(connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None)))

    @property
    def progress(self) -> Progress:
        """As of the last checkpoint."""
        return Progress.model_validate(self._graph.get_state(self._config).values.get("progress", {}))

    @property
    def paused(self) -> bool:
        return bool(self._graph.get_state(self._config).interrupts)

    def start(self) -> None:
        self._go(State(progress=Progress().model_dump(mode="json")))

    def answer(self, answer: Answered) -> None:
        self._context.meter.start_from(self.progress.usage)
        self._go(Command[Any](resume=answer.model_dump(mode="json")))

    def _go(self, first: object) -> None:
        # An inherited LANGCHAIN_TRACING_V2 would otherwise upload the state.
        with langsmith.tracing_context(enabled=False):  # pyright: ignore[reportUnknownMemberType]
            self._graph.invoke(first, self._config, durability="sync")

    def _step(self, name: Node) -> Callable[[State], State]:
        def step(state: State) -> State:
            course = Course(self._context, self._order, Progress.model_validate(state["progress"]))
            self._context.meter.budget = course.budget
            try:
                progress = STEPS[name](course)
            except OutOfBudget as spent:
                progress = _out_of_budget(course, name, str(spent))
            if EDGES[name]:
                progress = _authorise(course.at(progress), name)
            progress = progress.model_copy(update={"usage": self._context.meter.usage})
            return State(progress=progress.model_dump(mode="json"))

        return step


def _next_step(state: State) -> str:
    return state["progress"]["next"]


def _out_of_budget(course: Course, agent: Node, reason: str) -> Progress:
    usage = course.context.meter.usage
    facts: dict[str, Any] = {"budget": course.budget.model_dump(), "usage": usage.model_dump()}
    refusal = Decided(
        phase=course.phase_name,
        agent=agent,
        gates=(),
        tree="",
        allowed=False,
        rules=("budget",),
        reason=reason,
        facts=facts,
    )
    course.context.record(refusal)
    return course.progress.then("deliver", reason=reason)


def _authorise(course: Course, source: Node) -> Progress:
    """A step that the policy refuses ends the run, and withdraws whatever it had claimed out of order."""
    move = course.move_from(source)
    decision = may_move(move)
    course.context.record(
        Transition(
            source=source,
            target=move.target,
            phase=course.phase_name,
            allowed=decision.allowed,
            rules=decision.rules,
            reason=decision.reason,
            facts=move.model_dump(mode="json"),
        )
    )
    if decision.allowed:
        return course.progress
    accepted = () if "red-before-green" in decision.rules else course.progress.accepted
    return _authorise(course.at(course.progress.new_phase(accepted).then("deliver", reason=decision.reason)), source)
