"""How a command that needs no graph ends: whatever happened, with a sealed log and a saved result."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import BaseModel

from ...policies.budget import OutOfBudget
from ...policies.errors import DependencyFailed, RedfirstError, as_redfirst_error
from ...policies.events import Sealed
from ..diagnostics import keep_traceback
from ..graph.context import Context
from .cleanup import discard, discard_workspace

T = TypeVar("T", bound=BaseModel)


@contextmanager
def beginning(context: Context) -> Generator[None]:
    """A command that fails before its first record leaves no folder behind."""
    try:
        yield
    except BaseException:
        context.close()
        discard(context.folder.path)
        raise


def explained(raised: BaseException, *, if_spent: str) -> RedfirstError:
    if isinstance(raised, OutOfBudget):
        return DependencyFailed(if_spent, str(raised))
    return as_redfirst_error(raised, keep_traceback)


def seal(context: Context, result: T, outcome: str, **fields: object) -> T:
    """Every kind of result has a `reason`, and the keys that name its log."""
    folder, usage = context.folder, context.meter.usage
    context.record(Sealed(outcome=outcome, reason=dict(result)["reason"], usage=usage))
    own = {"run_id": folder.id, "audit": str(folder.audit), "audit_head": context.log.head, "usage": usage}
    result = result.model_copy(update={**own, **fields})
    folder.save("result", result)
    discard_workspace(folder)
    return result
