"""Says what is about to take time, so that a wait is never silent."""

from collections.abc import Sequence

from ...policies.events import Noted


class Announced(Noted):
    """Listeners hear it; the log holds only how it ended."""


class Warned(Noted):
    """Listeners hear it before the run has a log."""


_REASONS = {
    "baseline": "on the base, to see what passes there",
    "still skipped": "on the base, to see that they are still skipped",
    "changed tests": "on the change",
    "old source": "on the old source, to see them fail",
    "regressions": "from the base, on the new source",
    "judge": "with a trace, to see what they call",
    "repeat": "again, to see that they end the same way",
    "confirm": "again, to see that they end the same way",
    "decoy": "on the old behaviour under the new names",
    "sabotage": "with the changed functions made to raise",
    "sample": "to see whether the suite can run at all",
    "neighbours": "for a short time, to see if the change's tests disturb those beside them",
    "old and new together": "to see if the change's tests disturb old ones",
    "what the tests check": "to compare what the old tests and the new check",
    "flaky or broken": "again, to tell a flaky test from a broken one",
    "flaky or disturbed": "again, to tell a flaky test from a disturbed one",
}


def about_to_run(purpose: str, tests: Sequence[str] | None) -> str:
    """`tests` is None for anything but a run of tests."""
    if tests is None:
        return f"starting: {purpose}"
    what = tests[0] if tests else "the whole suite"
    if tests[1:]:
        what += f" and {len(tests) - 1} more"
    return f"running {what} {_REASONS.get(purpose, f'({purpose})')}"
