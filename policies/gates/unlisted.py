"""A test that the project's own command does not run would never guard anything."""

from collections.abc import Iterator

from ..facts import SuiteRun
from ..findings import Objection
from .results import about

UNLISTED = "is not run by the project's own test command."


def left_out_by_the_command(run: SuiteRun) -> Iterator[Objection]:
    """One warning for each file."""
    for path in dict.fromkeys(result.id.partition("::")[0] for result in run.results if result.unlisted):
        says = "has tests that the project's own test command does not run. Add them to it, or run them with pytest."
        yield about(path, says, severity="warning")
