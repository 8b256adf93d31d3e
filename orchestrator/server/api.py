"""The JSON API."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query
from fastapi.responses import FileResponse, Response, StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import Field

from ...policies.audit.answers import Approval
from ...policies.audit.reader import event_of, records
from ...policies.audit.verify import Verification
from ...policies.budget import Usage
from ...policies.facts import Fact
from . import offers, streams, trends
from .chats import Chat, Chats, Transcript
from .history import Ending, Entry, History
from .refusals import Refused
from .service import Answer, CurrentCaller, CurrentService, Message, NewChat, NewRun
from .stores import Accepted, Filters, Run, Runs
from .tokens import Role
from .trends import Adherence, Span

# For the OpenAPI document. The guard has checked the token by now.
BEARER = Depends(HTTPBearer(auto_error=False, description="From `redfirst tokens new`"))
Id = Annotated[str, Path(pattern=r"^[0-9]{8}-[0-9]{6}-[0-9a-f]{1,32}$")]
router = APIRouter(prefix="/api", dependencies=[BEARER])
_NO_REASON = Answer()


class Me(Fact):
    name: str
    roles: tuple[Role, ...]


class RunDetail(Run):
    node: str | None = Field(description="Where in the graph it is")
    usage: Usage
    result: Ending
    approvals: tuple[Approval, ...]
    verification: Verification | None = Field(description="Null until the run is at rest")
    timeline: tuple[Entry, ...]


@router.get("/me")
def me(caller: CurrentCaller) -> Me:
    """The token's name and roles."""
    return Me(name=caller.name, roles=caller.roles)


@router.get("/repos")
def repos(service: CurrentService) -> dict[str, str]:
    """The repos that may be run, by name."""
    return {repo.name: repo.location for repo in service.repos}


@router.get("/runs")
def list_runs(service: CurrentService, filters: Annotated[Filters, Query()]) -> Runs:
    """The newest first. `rule`, `agent` and `model` together describe one refusal, and `matches` names its record."""
    return service.runs(filters)


@router.post("/runs", status_code=202)
def start_run(service: CurrentService, caller: CurrentCaller, asked: NewRun) -> Accepted:
    """Needs the submit role. A run that cannot begin is set aside with its reason."""
    return service.start(caller, asked)


@router.get("/runs/{run_id}")
def show_run(service: CurrentService, run_id: Id) -> RunDetail:
    history = History.read(service.store.run(run_id), service.store.folder(run_id))
    return RunDetail(
        **history.run.model_dump(),
        node=history.node,
        usage=history.usage,
        result=history.ending,
        approvals=tuple(history.approvals),
        verification=history.verification,
        timeline=tuple(history.entries),
    )


@router.get("/runs/{run_id}/records/{seq}")
def show_record(service: CurrentService, run_id: Id, seq: Annotated[int, Path(ge=1)]) -> dict[str, Any]:
    """One record of the audit log, with its payloads."""
    service.store.run(run_id)
    log = service.store.folder(run_id).audit
    for record in records(log) if log.exists() else ():
        if record.seq == seq:
            return {**record.model_dump(), "data": event_of(log, record).model_dump(exclude={"kind"})}
    raise Refused(404, f"The log has no record {seq}.", "The timeline has their numbers.")


@router.get(
    "/runs/{run_id}/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
def follow_run(
    service: CurrentService,
    caller: CurrentCaller,
    run_id: Id,
    after: Annotated[int, Query(ge=0)] = 0,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
) -> StreamingResponse:
    """Server-sent events: `record` for each line of the timeline, `status`, and `end` when the run is at rest."""
    service.store.run(run_id)
    if service.streams >= streams.MOST_STREAMS:
        raise Refused(429, "Too many runs are being followed.", "Ask for the run itself, now and then.")
    events = streams.follow(service, caller, run_id, max(after, last_event_id))
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.get("/runs/{run_id}/artifacts/{name}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
def show_artifact(service: CurrentService, run_id: Id, name: str) -> Response:
    """A screenshot or a trace. The repo's code made it, so all but a picture is only ever a download."""
    folder = service.store.folder(run_id).path / "artifacts"
    for file in folder.iterdir() if folder.is_dir() and not folder.is_symlink() else ():
        if file.name == name and file.is_file() and not file.is_symlink():
            if file.suffix == ".png":
                return FileResponse(file, media_type="image/png")
            return FileResponse(file, media_type="application/octet-stream", filename=name)
    raise Refused(404, "The run has no such file.", "Its result lists them.")


@router.get("/runs/{run_id}/patch", response_class=Response, responses={200: {"content": {"text/x-diff": {}}}})
def show_patch(service: CurrentService, run_id: Id) -> Response:
    """The work on the run's branch, for `git apply`."""
    run, folder = service.store.run(run_id), service.store.folder(run_id)
    if not (run.branch and offers.has_patch(folder)):
        raise Refused(404, "The run has no patch.", "If it has a branch, take the work from there.")
    return FileResponse(folder.delivered_patch, media_type="text/x-diff", filename=offers.patch_name(run_id))


@router.post("/runs/{run_id}/approve", status_code=202)
def approve_run(service: CurrentService, caller: CurrentCaller, run_id: Id, answer: Answer = _NO_REASON) -> Run:
    """Needs the approve role. The token's name goes into the audit log."""
    service.answer(caller, run_id, answer, approved=True)
    return service.store.run(run_id)


@router.post("/runs/{run_id}/reject", status_code=202)
def reject_run(service: CurrentService, caller: CurrentCaller, run_id: Id, answer: Answer = _NO_REASON) -> Run:
    """Needs the approve role. The run ends with what it has."""
    service.answer(caller, run_id, answer, approved=False)
    return service.store.run(run_id)


@router.post("/runs/{run_id}/cancel", status_code=202)
def cancel_run(service: CurrentService, caller: CurrentCaller, run_id: Id) -> Run:
    """Needs the submit role."""
    service.cancel(caller, run_id)
    return service.store.run(run_id)


@router.post("/runs/{run_id}/resume", status_code=202)
def resume_run(service: CurrentService, caller: CurrentCaller, run_id: Id) -> Run:
    """Needs the submit role. For a run that was interrupted or set aside, or cancelled on this machine."""
    service.resume(caller, run_id)
    return service.store.run(run_id)


@router.get("/adherence")
def adherence(service: CurrentService, span: Annotated[Span, Query()]) -> Adherence:
    """The figures of `redfirst audit report`, and their course over time."""
    return trends.over(service.store, service.tallies, span)


@router.get("/chats")
def list_chats(caller: CurrentCaller) -> list[Chat]:
    """Your own."""
    return Chats(caller.name).all()


@router.post("/chats", status_code=202)
def begin_chat(service: CurrentService, caller: CurrentCaller, asked: NewChat) -> Transcript:
    """Needs the submit role. The answer is there once the chat is no longer `busy`."""
    return service.begin_chat(caller, asked)


@router.get("/chats/{chat_id}")
def show_chat(service: CurrentService, caller: CurrentCaller, chat_id: Id) -> Transcript:
    return service.transcript(caller, chat_id)


@router.post("/chats/{chat_id}/messages", status_code=202)
def say(service: CurrentService, caller: CurrentCaller, chat_id: Id, message: Message) -> Transcript:
    """Needs the submit role, and the approve role to say `approve` or `reject`."""
    return service.say(caller, chat_id, message)


@router.post("/chats/{chat_id}/stop", status_code=202)
def stop_chat(service: CurrentService, caller: CurrentCaller, chat_id: Id) -> Transcript:
    """Interrupts the work on the last message."""
    service.stop_chat(caller, chat_id)
    return service.transcript(caller, chat_id)
