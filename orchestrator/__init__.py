"""redfirst's public Python API is what `__all__` lists. Every other module is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..policies.errors import BadInput, DependencyFailed, RedfirstError
from .api import approve, check, prune, reject, resume, run, runs, verify_audit

if TYPE_CHECKING:
    from ..policies.audit.verify import Verification
    from .results import CheckResult, Pruned, RunList, RunResult

__all__ = [
    "BadInput",
    "CheckResult",
    "DependencyFailed",
    "Pruned",
    "RedfirstError",
    "RunList",
    "RunResult",
    "Verification",
    "approve",
    "check",
    "prune",
    "reject",
    "resume",
    "run",
    "runs",
    "verify_audit",
]
# Loaded on first use: pydantic alone would double the time that `redfirst --help` takes.
_LAZY = {
    **dict.fromkeys(("CheckResult", "Pruned", "RunList", "RunResult"), ".results"),
    "Verification": "..policies.audit.verify",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
