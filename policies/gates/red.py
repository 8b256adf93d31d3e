"""What every red needs, whichever gate judges its reason: untouched source, named tests, the same end each time."""

from collections.abc import Iterator

from ..facts import WEAK_ORACLE, CaseResult, Failure, Oracle, Shape, SuiteRun
from ..findings import Objection
from .gate import Gate
from .results import about, file_of, left_out_by_the_command, no_canary, source_edits
from .work import Work, runs_of

REPEATS = 3
_EXHAUSTED = ("MemoryError", "RecursionError", "OverflowError", "OutOfMemoryError", "StackOverflowError", "RangeError")


def stable(evidence: Work) -> Iterator[Objection]:
    runs = runs_of(evidence, REPEATS)
    tests = {result.id for run in runs for result in run.results}
    for test in sorted(tests):
        endings = [_ending(run.result(test), run) for run in runs]
        if len(set(endings)) > 1:
            remedy = "Remove what it takes from chance, the clock or other tests."
            yield about(test, f"did not end the same way in {len(runs)} runs.", remedy, "; ".join(endings))
    yield from left_out_by_the_command(runs[0])
    yield from no_canary(evidence)
    if evidence.foreign:
        for test, reach in evidence.foreign.reach.items():
            if reach == "unsure":
                yield about(test, "needs the project's code, but was not seen to call it.", severity="warning")


STABLE = Gate("stable", stable, means="The tests end the same way three times.", needs="repeats", in_phase="if-red")


def _ending(result: CaseResult | None, run: SuiteRun) -> str:
    if result is None:
        return "there was no time for it" if run.out_of_time else "unreported"
    if result.failure is None:
        return result.status
    line = next((frame.line for frame in result.failure.frames if frame.origin == "tests"), None)
    return f"{result.status} ({result.failure.type or result.failure.kind}, line {line})"


def source_edits_before_red(evidence: Work) -> Iterator[Objection]:
    return source_edits((*evidence.earlier_changes, *evidence.changes), "changed before a test was seen red.")


def not_ready(evidence: Work) -> Iterator[Objection]:
    """What a red needs before it is run: the source as it was, and named tests."""
    yield from source_edits_before_red(evidence)
    if not evidence.tests or evidence.oracle is None:
        yield Objection("No test, or no oracle, was named.", "Submit the new tests' node ids and their oracle.")


def red_tests(run: SuiteRun) -> tuple[str, ...]:
    """Tests that pass beside the red ones are welcome, but nothing is claimed for them."""
    return tuple(result.id for result in run.having("failed"))


def oracle_of(evidence: Work) -> Oracle | None:
    """The oracle that the red tests really have, which may be weaker than the one that was stated."""
    stated = evidence.oracle
    if stated == WEAK_ORACLE:
        return stated
    failed = evidence.runs[0].having("failed")
    if stated == "terminates" and any(result.failure and never_ended(result.failure) for result in failed):
        return stated
    if any(result.id not in evidence.shapes for result in failed):
        return stated
    shapes = [evidence.shapes[result.id] for result in failed]
    if all(result.failure and result.failure.kind in ("exception", "crash") for result in failed):
        return stated if any(shape.checks_a_result for shape in shapes) else "no-crash"
    checks = {check for shape in shapes for check in shape.checks}
    return WEAK_ORACLE if checks == {"differs"} else stated


def is_weak_red(evidence: Work) -> bool:
    """Whether a wrong fix could turn all the red tests green."""
    if oracle_of(evidence) == WEAK_ORACLE:
        return True
    failed = evidence.runs[0].having("failed")
    return all(is_weak(result.id, evidence.shapes.get(result.id), result.failure) for result in failed)


def is_weak(test: str, shape: Shape | None, failure: Failure | None) -> bool:
    """Whether the test asks only for a change, or would accept another exception where it now fails."""
    if shape is None or failure is None:
        return False
    if set(shape.checks) == {"differs"} and failure.kind == "assertion":
        return True
    for frame in failure.frames:
        swallowed = any(first <= frame.line <= last for first, last in shape.tolerant)
        if swallowed and frame.path == file_of(test):
            return True
    return False


def never_ended(failure: Failure) -> bool:
    """An endless loop may use up something else before it uses up its time, or be stopped by the test itself."""
    return failure.kind in ("timeout", "crash") or failure.type in _EXHAUSTED or _stopped_by_the_test(failure)


def _stopped_by_the_test(failure: Failure) -> bool:
    """Test code raised while the project was running, as the handler of an alarm or a counter of rounds does."""
    return failure.passes_through_source and failure.frames[-1].origin == "tests"
