"""The strategy `from-openapi`: search for answers that break the app's own document, and deliver each as a test."""

from ....policies.errors import BadInput
from ....policies.events import Noted
from ....policies.facts import Fact
from ...job import GiveUp, Job, Proposal
from ..app.explore import explore, fresh_path
from .delivery import Finding, Findings, again, note, propose
from .prose import rules_from
from .quotes import Described

MOST_TESTS, MOST_REQUESTS = 10, 50_000
_HEADING = "Where the app breaks its OpenAPI document. Mend the app or the document, whichever is wrong."
_GRACE = 60  # seconds beyond the search's own, for confirming what it found


class _Answer(Fact):
    findings: tuple[Finding, ...]
    unconfirmed: tuple[str, ...]
    more: tuple[str, ...]
    operations: int
    requests: int
    phases: dict[str, int]
    never_succeeded: tuple[str, ...]
    doubts: dict[str, tuple[str, ...]]
    troubles: dict[str, str]
    slip: str


def from_openapi(job: Job) -> Proposal | GiveUp:
    seconds = job.project.search_seconds
    if job.attempt:
        return again(job)
    if job.app is None or job.app.openapi is None:
        remedy = 'Under [app] in redfirst.toml, set `openapi` to a file of the repo or a path such as "/openapi.json".'
        raise BadInput("The settings name no OpenAPI document.", remedy)
    described = explore(job, "api.prose", {}, purpose="read the document", seconds=60) if job.model else {}
    rules = rules_from(job, [Described.model_validate(x) for x in described["operations"]]) if described else []
    request: dict[str, object] = {
        "search_seconds": seconds,
        "grace": _GRACE,
        "most": MOST_TESTS,
        "most_requests": MOST_REQUESTS,
        "rules": [rule.model_dump() for rule in rules],
    }
    limit = 2 * seconds + 3 * _GRACE
    answer = _Answer.model_validate(explore(job, "api.main", request, purpose="try the API", seconds=limit))
    _report(job, answer)
    reached = answer.operations - len(answer.never_succeeded)
    if not reached and not answer.findings:
        remedy = "Check that the document is this app's, and that [app] says how to sign in."
        raise BadInput(f"None of the {answer.operations} operations ever succeeded, so nothing was tested.", remedy)
    tried = f"{answer.requests} requests were made, and {reached} of {answer.operations} operations succeeded."
    if answer.more:
        tried += f" {len(answer.more)} more suspected faults have no test yet."
    if not job.model and not answer.findings:
        tried += " A model would add the limits that only the prose states."
    found = Findings(path=fresh_path(job, "test_api"), heading=_HEADING, findings=answer.findings, tried=tried)
    return propose(job, found)


def _report(job: Job, answer: _Answer) -> None:
    if answer.slip:
        job.record(Noted(text=f"The document breaks the OpenAPI standard at {answer.slip}. The rest was used."))
    phases = ", ".join(f"{count} in its {phase} phase" for phase, count in answer.phases.items())
    job.record(Noted(text=f"Schemathesis made these requests: {phases or 'none; raise search_seconds'}."))
    note(job, "Schemathesis had trouble with", [f"{label} ({why})" for label, why in answer.troubles.items()], 3)
    note(job, "Never succeeded, so little is known of them", answer.never_succeeded)
    for what, labels in answer.doubts.items():
        note(job, f"{what} (not claimed)", labels)
    note(job, "Seen, but not again on a fresh app (not claimed)", answer.unconfirmed)
    note(job, "Also seen, and not yet confirmed; run again once the others are mended", answer.more, 30)
