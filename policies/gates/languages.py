"""What a gate could not look at outside Python. None of it blocks, and none of it is left unsaid."""

from collections.abc import Iterator

from ..evidence import Evidence, Foreign
from ..findings import Objection
from .results import about


def not_applied(lack: str) -> Objection:
    return Objection(f"This rule is for Python only, and was not applied: {lack}.", subject="python", severity="note")


def caveats(gate: str, evidence: Evidence, foreign: Foreign) -> Iterator[Objection]:
    last_to_run = gate in ("stable", "no-regressions") or (gate == "passes" and evidence.regressions is None)
    if last_to_run and foreign.unguarded:
        message = "No canary ran under this test command, so its reports are taken on trust."
        yield Objection(message, "Check that a failing test shows in them.", subject="canary", severity="warning")
    if gate == "stable":
        for test in (test for test, reach in foreign.reach.items() if reach == "unsure"):
            yield about(test, "needs the project's code, but was not seen to call it.", severity="warning")
    if gate == "depends-on-fix" and evidence.frozen_tests:
        message = "The decoy is for Python only: no red test was tried on the old behaviour under the new names."
        yield Objection(message, subject="python", severity="note")
    if gate == "tests-kept" and foreign.unread:
        message = "redfirst cannot read these tests' syntax, so it compared only their names and results."
        yield Objection(message, path=foreign.unread[0], evidence="\n".join(foreign.unread[:20]), severity="note")
