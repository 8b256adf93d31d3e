"""Errors as HTTP statuses."""

from ...policies.errors import BadInput, DependencyFailed, RedfirstError
from ...policies.facts import Fact
from ..queue.errors import NoSuchRun, WrongState


class Problem(Fact):
    ok: bool = False
    reason: str


class Refused(BadInput):
    def __init__(self, status: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.status = status


def status_of(error: RedfirstError) -> int:
    if isinstance(error, Refused):
        return error.status
    known = ((NoSuchRun, 404), (WrongState, 409), (BadInput, 400), (DependencyFailed, 503))
    return next((status for kind, status in known if isinstance(error, kind)), 500)
