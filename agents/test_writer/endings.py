"""How a test ended, in terms that do not depend on the file or class that it stands in."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...policies.facts import CaseResult, Failure
from ..code.source import Source
from ..code.syntax import Function
from .generated import steps_of

_CHANCE = re.compile(r"0x[0-9a-f]{6,}|/tmp/[^\s'\"]*|\bid='\d+'")


@dataclass(frozen=True)
class Ending:
    status: str
    failure: Failure | None
    step: int  # the statement of the test's body in which it failed; -1 if in none
    said: tuple[str, ...]
    compared: tuple[str, ...]

    @property
    def was_checked(self) -> bool:
        """It failed at one of its own checks, so the code under test ran to its end."""
        return self.failure is not None and self.failure.kind in ("assertion", "did-not-raise")

    def is_like(self, other: "Ending", *, reworded: bool) -> bool:
        """`assert` and unittest word the same failure differently, so a `reworded` check is known by its values."""
        if (self.status, self.step) != (other.status, other.step):
            return False
        if self.was_checked and other.was_checked:
            if self.compared and other.compared:
                return self.compared == other.compared
            if reworded:
                return True
        return self.said == other.said


def ending_of(result: CaseResult, source: Source) -> Ending:
    failure = result.failure
    if failure is None:
        return Ending(result.status, None, -1, (), ())
    said = (failure.kind, failure.type, _neutral(failure.message, result.id))
    sides = (failure.compared.left, failure.compared.right) if failure.compared else ()
    compared = tuple(_neutral(side, result.id) for side in sides)
    return Ending(result.status, failure, _step(failure, source, source.function(result.id)), said, compared)


def _step(failure: Failure, source: Source, test: Function | None) -> int:
    steps = steps_of(test) if test else []
    for frame in failure.frames:
        for number, statement in enumerate(steps):
            if frame.path == source.path and statement.lineno <= frame.line <= (statement.end_lineno or 0):
                return number
    return -1


def _neutral(text: str, test: str) -> str:
    """Without addresses, and without the test's own module, class and name, which a repr of its helpers shows."""
    path, *names = test.partition("[")[0].split("::")
    own = "|".join(map(re.escape, [*PurePosixPath(path).with_suffix("").parts, *names]))
    return re.sub(rf"\b(?:{own})\b(?:\.|(?=[\s>]))", "", _CHANCE.sub("", text))
