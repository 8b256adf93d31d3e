"""What makes a green count."""

from collections.abc import Iterator

from ..evidence import Evidence, Suspect, measured, runs_of
from ..findings import Objection
from .results import DEAD_CANARY, MORE_TIME, about, not_run, once_each

_MOST_LISTED = 20


def passes(evidence: Evidence) -> Iterator[Objection]:
    if not evidence.tests:
        yield Objection("There is no test to pass.", "A test must be written, and seen red, first.")
        return
    for run in runs_of(evidence, 1):
        objections = list(not_run(run, [*evidence.tests, *evidence.frozen_tests]))
        for result in run.results:
            if result.status == "failed":
                text = result.failure.text if result.failure else ""
                objections.append(about(result.id, "fails.", "Make it pass.", text))
        mended = [
            result.id for result in run.results if result.id in evidence.frozen_tests and result.status == "passed"
        ]
        if objections and mended and len(mended) < len(evidence.frozen_tests):
            message = f"It mends {len(mended)} of the {len(evidence.frozen_tests)} red tests, and must mend all."
            yield Objection(message, subject="some", evidence="\n".join(f"{test} passes" for test in mended[:20]))
        yield from objections
        if objections:
            return


def no_regressions(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.regressions, evidence, "a run of the base's tests on this tree")
    if not found.canary_failed:
        yield DEAD_CANARY
    yield from once_each(map(_suspicion, found.suspects))
    if found.already_failing:
        message = f"{len(found.already_failing)} test(s) already fail or do not load on the base, and prove nothing."
        yield Objection(message, subject="failing", evidence="\n".join(found.already_failing[:20]), severity="note")
    if found.unaffected:
        message = (
            f"{len(found.unaffected)} test file(s) were not run, since no import leads from them to the change. "
            "`--all-tests` runs them."
        )
        yield Objection(message, subject="unaffected", evidence=_listed(found.unaffected), severity="note")
    if found.left_out or found.no_time or found.unreached:
        tests = found.left_out + len(found.no_time)
        counts = {"test(s)": tests, "test file(s) that the change can affect": len(found.unreached)}
        missed = " and ".join(f"{count} {what}" for what, count in counts.items() if count)
        message = f"There was no time for {missed}, so they were not compared. A regression there is unseen."
        severity = "error" if evidence.whole else "warning"
        listed = _listed((*found.no_time, *found.unreached))
        yield Objection(message, MORE_TIME, subject="left-out", evidence=listed, severity=severity)
    # A change that only adds tests to a large suite affects none of the old ones.
    if not found.passed_before and (found.already_failing or not found.unaffected or _rests_on_the_suite(evidence)):
        message = "No test passes on the base, so no regression could show."
        severity = "error" if _rests_on_the_suite(evidence) else "warning"
        yield Objection(message, "Add tests of today's behaviour first.", subject="none", severity=severity)


def _listed(paths: tuple[str, ...]) -> str:
    rest = len(paths) - _MOST_LISTED
    return "\n".join([*paths[:_MOST_LISTED], *[f"and {rest} more, all in the audit log"] * (rest > 0)])


def _suspicion(suspect: Suspect) -> Objection:
    seen = f"before: {', '.join(suspect.before)}; after: {', '.join(suspect.after)}\n{suspect.text}".strip()
    if suspect.replaced:
        return about(suspect.id, "is gone with the source that it came from.", "", seen, "warning")
    if set(suspect.before) != {"passed"} or "passed" in suspect.after:
        return about(suspect.id, "is flaky, and was left out of the comparison.", "", seen, "warning")
    now = "does not run" if suspect.after[0] == "missing" else f"is now {suspect.after[0]}"
    return about(suspect.id, f"passed on the base, and {now}.", "Keep the behaviour that it checks.", seen)


def _rests_on_the_suite(evidence: Evidence) -> bool:
    """Source changed, and no red test speaks for it."""
    edited = evidence.proof.behaviour if evidence.proof else [c for c in evidence.changes if c.kind == "source"]
    return bool(edited) and not evidence.frozen_tests
