"""redfirst's public Python API is what `__all__` lists. Every other module is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..policies.errors import BadInput, DependencyFailed, RedfirstError
from .api import approve, check, mutate, prune, reject, resume, run, runs, strengthen, verify_audit

if TYPE_CHECKING:
    from ..policies.audit.verify import Verification
    from .mutating_result import MutateResult
    from .results import CheckResult, Pruned, RunList, RunResult

__all__ = [
    "BadInput",
    "CheckResult",
    "DependencyFailed",
    "MutateResult",
    "Pruned",
    "RedfirstError",
    "RunList",
    "RunResult",
    "Verification",
    "approve",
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
    **dict.fromkeys(("CheckResult", "Pruned", "RunList", "RunResult"), ".results"),
    "MutateResult": ".mutating_result",
    "Verification": "..policies.audit.verify",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
