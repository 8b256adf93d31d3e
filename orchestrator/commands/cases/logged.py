"""Work on a library has no repo and no graph, but it has a sealed log like any run."""

from collections.abc import Callable
from importlib.metadata import version

from pydantic import JsonValue

from ....agents.cases.library import Library
from ....policies.events import Started
from ...graph.context import Context, Listener
from ...runs.seal import beginning, explained, seal
from ...runs.store import RunFolder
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
    folder, place = RunFolder.create(), str(library.path.resolve())
    context = Context(folder, place, settings, listener)
    with beginning(context):
        _ = context.model  # raises if it cannot be used
    with folder.lease():
        context.record(
            Started(
                run_id=folder.id,
                command=command,
                redfirst=version("redfirst"),
                repo=place,
                base="",
                sandbox="unused",
                model=settings.model,
                inputs=inputs,
            )
        )
        try:
            result = work(context)
        except (Exception, KeyboardInterrupt) as raised:
            error = explained(raised, if_spent="No case was written.")
            result = CasesResult(outcome="error", reason=context.redactor.text(str(error)), exit_code=error.exit_code)
        finally:
            context.close()
        return seal(context, result, result.outcome)
