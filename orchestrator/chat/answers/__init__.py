"""Answers questions from evidence: a run's log, or a measurement made now. No model words these answers."""

from collections.abc import Callable

from ..acts import Act
from ..context import ChatContext
from ..intent import Intent
from ..result import ChatResult
from . import changes, failures, gaps, history, other, timings

BY_ACT: dict[Act, Callable[[ChatContext, Intent], ChatResult]] = {
    "coverage": gaps.untested,
    "mutate": gaps.mutants,
    "affected": changes.affected,
    "check": changes.check,
    "slow": timings.slow,
    "failure": failures.failure,
    "written": history.last_run,
    "refusal": history.refusal,
    "other": other.unanswered,
}
