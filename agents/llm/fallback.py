"""Chooses between an agent's conversation with tools and its way of working without them."""

from collections.abc import Callable
from typing import TypeVar

from ...policies.events import Noted
from ..job import Bench

T = TypeVar("T")


def with_tools(bench: Bench, converse: Callable[[], T], otherwise: Callable[[], T]) -> T:
    """Converse, unless there is no model or it turns out not to call tools."""
    if bench.model is None or not bench.model.uses_tools:
        return otherwise()
    from .client import ToolsUnsupported  # LangChain is slow to import

    try:
        return converse()
    except ToolsUnsupported:
        bench.record(Noted(text=f"{bench.model.name} does not call tools, so it gets short prompts instead."))
        return otherwise()
