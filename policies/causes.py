"""Groups the failures of a run by their root cause."""

import re
from dataclasses import dataclass

from .facts import Failure, SuiteRun

_LONGEST = 300
# Addresses, UUIDs and hashes, temporary paths, and numbers that are not part of a name such as psycopg2.
_VARYING = re.compile(r"0x[0-9a-f]+|(?<![a-z])(?=[a-f-]*\d)[0-9a-f-]{8,}|/tmp/[^\s'\"]+|(?<![a-z])\d+", re.IGNORECASE)
_BARE_OS_ERROR = re.compile(r"\[Errno -?\d+\] [\w ]+")
_UNREPORTED = Failure(kind="exception", message="The runner gave no reason.")


@dataclass(frozen=True)
class Cause:
    summary: str  # the root exception, on one line
    tests: tuple[str, ...]  # ids of tests, and paths of files that could not be collected
    example: Failure


def causes(run: SuiteRun) -> list[Cause]:
    """Why tests failed, broke or could not be collected. The largest group comes first."""
    failures = dict(run.collection_errors)
    for result in run.results:
        if result.status in ("failed", "error"):
            failures[result.id] = result.failure or _UNREPORTED
    groups: dict[str, list[str]] = {}
    for test, failure in failures.items():
        key = _VARYING.sub("#", root_cause(failure).replace(test, ""))
        groups.setdefault(key, []).append(test)
    found: list[Cause] = []
    for tests in sorted(groups.values(), key=len, reverse=True):
        example = failures[tests[0]]
        found.append(Cause(root_cause(example), tuple(tests), example))
    return found


def root_cause(failure: Failure) -> str:
    """The innermost exception of the chain that explains the failure, on one line."""
    for chained in reversed(failure.causes):
        kind, _, message = chained.partition(": ")
        if _explains(message):
            return _one_line(kind, message)
    if failure.kind == "crash" and failure.text.strip() != failure.message:
        # A process that dies has said why last.
        return _one_line(failure.message, failure.text.strip().rpartition("\n")[2])
    return _one_line(failure.type, failure.message or ("" if failure.type else failure.text or failure.kind))


def _explains(message: str) -> bool:
    """A bare key, or "Connection refused" with no address, says less than the exception that wraps it."""
    return len(message.split()) > 1 and not _BARE_OS_ERROR.fullmatch(message)


def _one_line(kind: str, message: str) -> str:
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    first = lines[0] if lines else ""
    if first.endswith(":") and len(lines) > 1:
        first += f" {lines[1]}"
    line = ": ".join(filter(None, (kind, first)))
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 3]}..."
