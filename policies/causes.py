"""Groups the failures of a run by their root cause."""

import re
from dataclasses import dataclass

from .facts import Failure, SuiteRun
from .gates.results import family

_LONGEST = 300
_MANY = 3
_LACKS = ("ImportError", "ModuleNotFoundError", "ConnectionRefusedError")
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
        groups.setdefault(_key(root_cause(failure), test), []).append(test)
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
    if failure.type or failure.message:
        return _one_line(failure.type, failure.message)
    return _one_line("", failure.text or failure.kind)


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


def why_nothing_runs(run: SuiteRun) -> Cause | None:
    """The main cause, if no test passes and that is for lack of something, not for what the tests check."""
    if any(result.status in ("passed", "xpassed") for result in run.results):
        return None
    found = causes(run)
    if not found:
        return None
    cause = found[0]
    failure = cause.example
    result = run.result(cause.tests[0])
    if result is None or result.status == "error":  # it was not collected, or never got to its body
        return cause
    if failure.kind in ("assertion", "did-not-raise"):
        return None
    # One or two tests that raise may be showing a bug, unless an import or the world outside failed them.
    lacks = failure.type in _LACKS or (failure.type != "" and _is_from_outside(failure))
    functions = {family(test) for test in cause.tests}
    return cause if lacks or len(functions) >= _MANY else None


def _is_from_outside(failure: Failure) -> bool:
    """None of the project's source was running, and the test did not raise it itself."""
    origins = [frame.origin for frame in failure.frames]
    return "source" not in origins and origins[-1:] != ["tests"]


def is_same(one: Cause, other: Cause) -> bool:
    return _key(one.summary, one.tests[0]) == _key(other.summary, other.tests[0])


def _key(summary: str, test: str) -> str:
    """`test` is "." for a suite that did not start."""
    return _VARYING.sub("#", summary if test == "." else summary.replace(test, ""))
