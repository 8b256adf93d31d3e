"""redfirst's public Python API is what `__all__` lists. Every other module is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..policies.errors import BadInput, DependencyFailed, RedfirstError

# `runs` is a package here, and a function of the API. The package is imported first, so that the function wins.
import_module(".runs", __name__)

from .api import approve, check, mutate, prune, reject, resume, run, runs, strengthen, verify_audit  # noqa: E402

if TYPE_CHECKING:
    from ..policies.audit.verify import Verification
    from .runs.results import CheckResult, MutateResult, Pruned, RunList, RunResult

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
    **dict.fromkeys(("CheckResult", "MutateResult", "Pruned", "RunList", "RunResult"), ".runs.results"),
    "Verification": "..policies.audit.verify",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
