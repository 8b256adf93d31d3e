"""Failures of the queue that a caller tells apart."""

from ...policies.errors import BadInput, DependencyFailed


class Unavailable(DependencyFailed):
    """Redis is down, loading or full. The same call may work later."""


class NoSuchRun(BadInput):
    pass


class WrongState(BadInput):
    pass


class LeaseLost(BaseException):
    """The run is no longer this worker's. No handler of errors may catch it and carry on."""
