"""Failures that a user can act on. Each names its cause and its remedy, and carries its exit code."""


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
