"""Work on a library has no repo and no graph, but it has a sealed log like any run."""

from collections.abc import Callable

from pydantic import JsonValue

from ....agents.cases.library import Library
from ...runs.context import Context, Listener
from ...runs.environments import Needs
from ...runs.lifecycle import open_run, record_start, result_of, seal
from ...settings import Settings
from .results import CasesResult


def logged(
    command: str,
    library: Library,
    work: Callable[[Context], CasesResult],
    *,
    settings: Settings,
    inputs: dict[str, JsonValue],
    listener: Listener | None = None,
) -> CasesResult:
    with open_run(library.path.resolve(), settings, listener, needs=Needs(runs_code=False)) as context:
        _ = context.model  # raises if it cannot be used
        record_start(context, command, base="", inputs=inputs, model=settings.model)
        result = result_of(context, CasesResult, lambda: work(context), if_spent="No case was written.")
        return seal(context, result)
