"""The pages. All but the live updates work with no script."""

import json
from functools import partial
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Query, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel, ValidationError

from ...policies.errors import BadInput, RedfirstError
from ...policies.text import explain
from ..commands.audit import views as figures
from ..commands.audit.selection import HAVING
from ..runs.summaries import OUTCOMES
from . import api, diagram, offers, run_list, trends
from .api import Id
from .auth import cookie_name
from .charts import Charts, list_address
from .chats import Chats
from .history import History
from .refusals import Refused, status_of
from .repos import short
from .responses import asset, own_address, page
from .sequels import follows_a_run
from .service import Answer, CurrentCaller, CurrentService, Message, NewChat, NewRun, Service
from .stores import ACTIVE, ENDED, Filters, Runs
from .tokens import SESSION_SECONDS
from .trends import CHARTED, Span

T = TypeVar("T", bound=BaseModel)
router = APIRouter(include_in_schema=False)
_APPROVALS = 10  # on one page: each is a log to read


@router.get("/static/{name}")
async def static(name: str) -> Response:
    return asset(name)


@router.get("/signin")
def sign_in_page(request: Request) -> Response:
    return page(request, "signin", next="/", problem=None)


@router.post("/signin")
def sign_in(service: CurrentService, request: Request) -> Response:
    if (caller := service.tokens.of_secret(request.state.form.get("token", "").strip())) is None:
        raise Refused(401, "That is not a token of this server.", "It may have been revoked.")
    response = _redirect(own_address(request.state.form.get("next", "")))
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        cookie_name(request), service.tokens.sign_in(caller), SESSION_SECONDS, secure=secure, httponly=True
    )
    return response


@router.post("/signout")
def sign_out(service: CurrentService, caller: CurrentCaller, request: Request) -> Response:
    service.tokens.sign_out(caller.session or "")
    response = _redirect("/signin")
    response.delete_cookie(cookie_name(request))
    return response


@router.get("/")
def runs(service: CurrentService, request: Request) -> Response:
    filters = _validated(Filters, dict(request.query_params))
    problem = None
    try:
        found = service.runs(filters)
    except BadInput as error:
        found, problem = Runs(runs=(), total=0, more=False), error
    overview = service.store.overview()
    listed = {repo.location: repo.name for repo in service.repos}
    return page(
        request,
        "runs",
        400 if problem else 200,
        waiting=overview.statuses["waiting"],
        overview=overview,
        filters=filters,
        found=found,
        problem=problem,
        link=partial(list_address, filters),
        choices=run_list.choices(service.store, service.tallies),
        having=HAVING,
        outcomes=OUTCOMES,
        skills=overview.skills or list(service.repos.skills),
        listed=listed,
        repos={name: name for name in listed.values()} | {x: short(x) for x in overview.repos if x not in listed},
    )


@router.get("/new")
def new_run(
    service: CurrentService,
    request: Request,
    like: Annotated[str, Query(pattern=r"^([0-9]{8}-[0-9]{6}-[0-9a-f]{1,32})?$")] = "",
    fix: bool = False,
) -> Response:
    form = offers.form_like(service, like) if like else {}
    if fix:
        form |= {"stop": False, "wants_patch": True}
    return _page_with_menu(service, request, "new", form=form, problem=None)


@router.post("/new")
def start_run(service: CurrentService, caller: CurrentCaller, request: Request) -> Response:
    form = request.state.form
    try:
        wanted = _validated(NewRun, {**form, "fix": "stop" not in form})
        started = service.start(caller, wanted)
        return _redirect(f"/runs/{started.run_id}")
    except RedfirstError as error:  # what was typed is not lost
        return page(request, "new", status_of(error), service=service, form=form, problem=error)


@router.get("/runs/{run_id}")
def run(service: CurrentService, caller: CurrentCaller, request: Request, run_id: Id) -> Response:
    run = service.store.run(run_id)
    history = History.read(run, service.store.folder(run_id))
    controls = service.store.controls(run)
    values = {
        "active": run.status in ACTIVE,
        "ended": run.status in ENDED and not controls,
        "controls": controls if "submit" in caller.roles else [],
        "offers": offers.after_run(service, caller, run),
        "job": service.jobs.spool.get(run_id),
    }
    return _page_with_menu(service, request, "run", history=history, run=run, diagram=diagram, **values)


@router.get("/runs/{run_id}/records/{seq}")
def record(service: CurrentService, request: Request, run_id: Id, seq: int) -> Response:
    found = api.show_record(service, run_id, seq)
    fields: dict[str, str] = {}
    for name, value in found["data"].items():
        fields[name] = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    history = History.read(service.store.run(run_id), service.store.folder(run_id))
    return _page_with_menu(service, request, "record", history=history, run=history.run, record=found, fields=fields)


@router.post("/runs/{run_id}/{verb}")
def act(
    service: CurrentService,
    caller: CurrentCaller,
    request: Request,
    run_id: Id,
    verb: Literal["approve", "reject", "cancel", "resume"],
) -> Response:
    if verb in ("approve", "reject"):
        service.answer(caller, run_id, _validated(Answer, request.state.form), approved=verb == "approve")
    elif verb == "cancel":
        service.cancel(caller, run_id)
    else:
        service.resume(caller, run_id)
    return _redirect(f"/runs/{run_id}")


@router.get("/approvals")
def approvals(service: CurrentService, request: Request) -> Response:
    found = service.runs(Filters(status="waiting", limit=_APPROVALS))
    histories = [History.read(run, service.store.folder(run.run_id), verify=False) for run in found.runs]
    return page(request, "approvals", waiting=found.total, histories=histories)


@router.get("/adherence")
def adherence(service: CurrentService, request: Request) -> Response:
    span = _validated(Span, dict(request.query_params))
    found = trends.over(service.store, service.tallies, span)
    values = {"span": span, "found": found, "chart": Charts(span, found), "charted": CHARTED, "figures": figures}
    return _page_with_menu(service, request, "trends", **values)


@router.get("/chat")
def new_chat(service: CurrentService, caller: CurrentCaller, request: Request) -> Response:
    return _page_with_menu(service, request, "chat", chats=Chats(caller.name).all(), transcript=None)


@router.post("/chat")
def begin_chat(service: CurrentService, caller: CurrentCaller, request: Request) -> Response:
    return _redirect(f"/chat/{service.begin_chat(caller, _validated(NewChat, request.state.form)).chat.id}")


@router.get("/chat/{chat_id}")
def chat(service: CurrentService, caller: CurrentCaller, request: Request, chat_id: Id) -> Response:
    transcript = service.transcript(caller, chat_id)
    values = {"offers": offers.after_chat(service, caller, transcript), "follows": follows_a_run(transcript)}
    return _page_with_menu(service, request, "chat", chats=Chats(caller.name).all(), transcript=transcript, **values)


@router.post("/chat/{chat_id}")
def say(service: CurrentService, caller: CurrentCaller, request: Request, chat_id: Id) -> Response:
    if "stop" in request.state.form:
        service.stop_chat(caller, chat_id)
    else:
        service.say(caller, chat_id, _validated(Message, request.state.form))
    return _redirect(f"/chat/{chat_id}")


def _page_with_menu(service: Service, request: Request, template: str, **values: object) -> Response:
    return page(request, template, 200, service=service, waiting=service.store.overview().statuses["waiting"], **values)


def _validated(kind: type[T], fields: dict[str, object]) -> T:
    try:
        return kind.model_validate({name: value for name, value in fields.items() if name in kind.model_fields})
    except ValidationError as error:
        raise BadInput(f"That cannot be used: {explain(error)}.", "Mend it, and try again.") from error


def _redirect(path: str) -> Response:
    return RedirectResponse(path, 303)
