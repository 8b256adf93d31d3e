"""The strategy `try-defences`: send harmless markers to the app, or to a library's functions, and test what gets in."""

from pydantic import ValidationError

from ....policies.errors import BadInput, DependencyFailed
from ....policies.events import Noted
from ....policies.facts import Fact
from ....policies.wording import counted
from ...executor.targets import target_files
from ...job import GiveUp, Job, Proposal
from ..api.delivery import Finding, Findings, again, note, propose
from ..api.strategy import MOST_TESTS
from ..app.explore import explore, fresh_path

_HEADING = "Defences that were missing. Each test sends a harmless marker, after a control that must pass."
_GRACE = 210  # seconds beyond the search's own, for Bandit and for confirming what was found
_MOST_FILES, _MOST_LEADS = 3000, 20


class _Answer(Fact):
    findings: tuple[Finding, ...]
    leads: tuple[str, ...]
    scanned: bool
    tried: int
    calls: int = 0
    places: int = 0
    things: int = 0
    unusable: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()


def try_defences(job: Job) -> Proposal | GiveUp:
    codebase = job.codebase
    if job.attempt:
        return again(job)
    paths = target_files(job.project, job.target) if job.target and not job.app else codebase.modules.values()
    modules = {path: codebase.module_name(path) or "" for path in paths if path.endswith(".py")}
    request: dict[str, object] = {
        "modules": dict(list(modules.items())[:_MOST_FILES]),
        "search_seconds": job.project.search_seconds,
        "most": MOST_TESTS,
    }
    seconds = 2 * job.project.search_seconds + _GRACE
    if job.app:
        answer = _Answer.model_validate(explore(job, "security.main", request, purpose="try markers", seconds=seconds))
        path = fresh_path(job, "test_defences")
        tried = _on_the_app(answer)
    else:
        answer = _of_a_library(job, request, seconds)
        path = codebase.new_test_path("defences")
        tried = f"The settings have no [app], so markers went to the functions of {counted(answer.tried, 'lead')}."
    if not answer.scanned:
        remedy = "" if job.app else " Narrow it with --target."
        job.record(Noted(text=f"Bandit ran out of time, so it gave no leads.{remedy}"))
    note(job, "Only leads, which no test shows", answer.leads, _MOST_LEADS)
    note(job, "Also shown; run again once the others are mended", [x.title for x in answer.findings[MOST_TESTS:]])
    if answer.leads:
        leads = "; ".join(answer.leads[:3])
        if len(answer.leads) > 3:
            leads += f"; and {len(answer.leads) - 3} more in the log"
        tried += f" Only leads, and not findings: {leads}."
    return propose(job, Findings(path=path, heading=_HEADING, findings=answer.findings[:MOST_TESTS], tried=tried))


def _on_the_app(answer: _Answer) -> str:
    if not (answer.places or answer.things or answer.findings or answer.leads):
        pages = counted(answer.calls, "page")
        cause = f"No link, form or operation that takes input was found in {pages}, so nothing was tested."
        raise BadInput(cause, "Under [app] in redfirst.toml, give `openapi`, `pages` or a user who can sign in.")
    tried = f"Markers went to {answer.tried} of {answer.places} inputs in {answer.calls} calls"
    if answer.things:
        things = counted(answer.things, "thing of one user was", "things of one user were")
        tried += f", and {things} tried by another."
    else:
        tried += ". Authorisation between users was not tried: it needs two [[app.users]] who are no admins, and "
        tried += "something that one of them `owns` or can make."
    if answer.unusable:
        tried += f" Left out: {'; '.join(answer.unusable[:5])}."
    if answer.refused:
        refused = ", ".join(answer.refused[:10])
        tried += f" These refused even a plain request, so markers may not have got in: {refused}."
    if answer.tried < answer.places:
        tried += " Raise search_seconds to try the rest."
    return tried


def _of_a_library(job: Job, request: dict[str, object], seconds: float) -> _Answer:
    if not request["modules"]:
        raise BadInput(
            "The repo has no Python source, and its settings have no [app].", "Add one; see docs/reference/apps.md."
        )
    done, data = job.executor.call(
        job.start_tree, "security.library", request, purpose="try markers", seconds=seconds, start="cold"
    )
    try:
        return _Answer.model_validate_json(data)
    except ValidationError:
        said = "It ran out of time." if done.timed_out else done.stderr.strip()[-1000:]
        raise DependencyFailed(f"The leads could not be tried.\n{said}\n", "Run `redfirst doctor`.") from None
