"""Chooses between an agent's conversation with tools and its way of working without them."""

from collections.abc import Callable
from typing import TypeVar

from ...policies.events import Noted
from ..job import Job

T = TypeVar("T")


def by_model_with_tools(job: Job, converse: Callable[[], T], *, otherwise: Callable[[], T]) -> T:
    """Converse, unless there is no model or it turns out not to call tools."""
    if job.model is None or not job.model.uses_tools:
        return otherwise()
    from .client import ToolsUnsupported  # LangChain is slow to import

    try:
        return converse()
    except ToolsUnsupported:
        job.record(Noted(text=f"{job.model.name} does not call tools, so it gets short prompts instead."))
        return otherwise()
