"""redfirst's public Python API is what `__all__` lists. Every other module is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..policies.errors import BadInput, DependencyFailed, RedfirstError

# Each is a package here, and a function of the API. The package is imported first, so that the function wins.
import_module(".chat", __name__)
import_module(".runs", __name__)

from .api import approve, chat, check, mutate, prune, reject, resume, run, runs, strengthen, verify_audit  # noqa: E402

if TYPE_CHECKING:
    from ..policies.audit.verify import Verification
    from .chat.result import ChatResult
    from .runs.results import CheckResult, MutateResult, Pruned, RunList, RunResult

__all__ = [
    "BadInput",
    "ChatResult",
    "CheckResult",
    "DependencyFailed",
    "MutateResult",
    "Pruned",
    "RedfirstError",
    "RunList",
    "RunResult",
    "Verification",
    "approve",
    "chat",
    "check",
    "mutate",
    "prune",
    "reject",
    "resume",
    "run",
    "runs",
    "strengthen",
    "verify_audit",
]
# Loaded on first use: pydantic alone would double the time that `redfirst --help` takes.
_LAZY = {
    **dict.fromkeys(("CheckResult", "MutateResult", "Pruned", "RunList", "RunResult"), ".runs.results"),
    "ChatResult": ".chat.result",
    "Verification": "..policies.audit.verify",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
