"""Waiting for a Redis that is down or full."""

from collections.abc import Callable
from typing import Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_fixed

from .errors import Unavailable

T = TypeVar("T")


def wait_for_redis(log: Any, call: Callable[[], T], *, give_up: Callable[[], bool] = lambda: False) -> T:
    """Repeats the call each second until it works. Raises Unavailable only once `give_up` says so."""
    last_cause = ""

    def warn_once(state: RetryCallState) -> None:
        nonlocal last_cause
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, Unavailable) and error.cause != last_cause:
            last_cause = error.cause
            log.warning("waiting for Redis", reason=str(error))

    retrying = Retrying(
        retry=retry_if_exception_type(Unavailable),
        wait=wait_fixed(1),
        stop=lambda _: give_up(),
        before_sleep=warn_once,
        reraise=True,
    )
    return retrying(call)
