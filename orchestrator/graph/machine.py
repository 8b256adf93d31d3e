"""Runs the graph for one run, and saves a checkpoint in SQLite after each step so that it can be resumed."""

import sqlite3
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import langsmith
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from ...agents.outside import Turn
from ...policies.errors import BadInput, DependencyFailed
from ...policies.events import Answered
from ..runs.context import Context
from ..runs.order import Order
from .graph import Checkpoint, build_graph
from .state import Progress


class Machine:
    def __init__(self, context: Context, order: Order, saver: SqliteSaver) -> None:
        self._context = context
        self._order = order
        self._config: Any = {"configurable": {"thread_id": order.run_id}}
        self._graph = build_graph(context, order).compile(checkpointer=saver)

    @classmethod
    @contextmanager
    def open(cls, context: Context, order: Order) -> Generator["Machine"]:
        file = context.folder.checkpoints
        # A checkpoint is plain JSON, so loading one may build only LangGraph's own safe types.
        serializer = JsonPlusSerializer(allowed_msgpack_modules=None)
        with _explained(file), closing(sqlite3.connect(file, check_same_thread=False)) as connection:
            yield cls(context, order, SqliteSaver(connection, serde=serializer))

    @property
    def progress(self) -> Progress:
        """As of the last checkpoint."""
        return Progress.model_validate(self._state.values.get("progress", {}))

    @property
    def paused(self) -> bool:
        """Whether it waits for a person."""
        return self.progress.next == "approval" and bool(self._state.interrupts)

    @property
    def awaits_client(self) -> bool:
        """Whether it waits for an MCP client, which writes the tests or the fix in place of a model."""
        return self._order.outside and self.progress.next != "approval" and bool(self._state.interrupts)

    @property
    def begun(self) -> bool:
        return self._state.created_at is not None

    @property
    def _state(self) -> Any:
        with _explained(self._context.folder.checkpoints):
            return self._graph.get_state(self._config)

    def go(self, answer: Answered | Turn | None = None) -> None:
        """Goes on from the last checkpoint, if there is one, with the answer of the person or client it waited for."""
        first: object = None
        if not self.begun:
            first = Checkpoint(progress=Progress().model_dump(mode="json"))
        elif answer:
            # Calling `Command[Any]` raises on early releases of Python 3.11.
            first = cast("Command[Any]", Command(resume=answer.model_dump(mode="json")))
        # An inherited LANGCHAIN_TRACING_V2 would otherwise upload the state.
        with _explained(self._context.folder.checkpoints), langsmith.tracing_context(enabled=False):  # pyright: ignore[reportUnknownMemberType]
            self._graph.invoke(first, self._config, durability="sync")


@contextmanager
def _explained(checkpoints: Path) -> Generator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        remedy = "Check the disk's free space and permissions."
        raise DependencyFailed(f"The run's state cannot be saved: {error}.", remedy) from error
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{checkpoints} is damaged: {error}.", "Start the run again.") from error
