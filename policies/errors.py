"""Failures that a user can act on. Each names its cause and its remedy, and carries its exit code."""

from collections.abc import Callable


class RedfirstError(Exception):
    """Base of every error that redfirst raises on purpose."""

    exit_code = 3

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


class BadInput(RedfirstError):
    """What the user gave cannot be used."""

    exit_code = 2


class DependencyFailed(RedfirstError):
    """Git, the sandbox, the repo's environment or the model's provider failed."""

    exit_code = 3


class Interrupted(RedfirstError):
    exit_code = 130


def as_redfirst_error(raised: BaseException, keep: Callable[[BaseException], str]) -> RedfirstError:
    """The one error boundary. `keep` stores the traceback of an unforeseen error, and says where."""
    if isinstance(raised, RedfirstError):
        return raised
    if isinstance(raised, KeyboardInterrupt):
        return Interrupted("Interrupted.", "Nothing is left running.")
    if isinstance(raised, OSError) and raised.strerror:
        place = f" ({raised.filename})" if raised.filename else ""
        return DependencyFailed(f"{raised.strerror}{place}.", "Check the disk's free space and permissions.")
    cause = f"redfirst has a bug: {type(raised).__name__}: {str(raised)[:300]}."
    return RedfirstError(cause, f"Please report it with {keep(raised)}.")
