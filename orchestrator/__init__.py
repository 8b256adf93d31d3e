"""redfirst's public Python API is what `__all__` lists. Every other module is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..policies.errors import BadInput, DependencyFailed, RedfirstError
from .api import approve, check, reject, run, verify_audit

if TYPE_CHECKING:
    from ..policies.audit.verify import Verification
    from .results import CheckResult, RunResult

__all__ = [
    "BadInput",
    "CheckResult",
    "DependencyFailed",
    "RedfirstError",
    "RunResult",
    "Verification",
    "approve",
    "check",
    "reject",
    "run",
    "verify_audit",
]
# Loaded on first use: pydantic alone would double the time that `redfirst --help` takes.
_LAZY = {"CheckResult": ".results", "RunResult": ".results", "Verification": "..policies.audit.verify"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
