"""Starts a run when an issue of GitHub or GitLab gets the label. The issue is taken from the signed body."""

import base64
import hashlib
import hmac
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, ValidationError

from ...policies.approvals import Known
from ...policies.errors import BadInput
from ...policies.facts import Fact
from ...policies.text import explain
from ..runs import inputs
from .refusals import Refused
from .service import CurrentService, Service
from .stores import Task

T = TypeVar("T", bound=BaseModel)
router = APIRouter(prefix="/webhooks")
_REMEMBERED = 90 * 86_400
_FRESH = 300  # seconds for which a signature with a time in it is good


class Delivery(Fact):
    run_id: str | None = None
    created: bool = False
    reason: str


class _Named(BaseModel):
    name: str = ""
    title: str = ""  # GitLab's word
    login: str = ""
    username: str = ""

    def __str__(self) -> str:
        return self.name or self.title


class _Issue(BaseModel):
    title: str
    body: str | None = None
    description: str | None = None
    html_url: str | None = None
    url: str | None = None
    state: str = ""
    action: str = ""
    labels: list[_Named] | None = None


class _Project(BaseModel):
    html_url: str = ""
    clone_url: str = ""
    ssh_url: str = ""
    web_url: str = ""
    git_http_url: str = ""
    git_ssh_url: str = ""


class _GitHub(BaseModel):
    action: str
    issue: _Issue
    label: _Named | None = None
    repository: _Project
    sender: _Named = _Named()


class _Change(BaseModel):
    previous: list[_Named] | None = None
    current: list[_Named] | None = None


class _Changes(BaseModel):
    labels: _Change | None = None


class _GitLab(BaseModel):
    object_attributes: _Issue
    project: _Project
    labels: list[_Named] = []
    changes: _Changes = _Changes()
    user: _Named = _Named()


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


@router.post("/github")
def github(service: CurrentService, request: Request, body: Body) -> Delivery:
    """For the `issues` event, signed in X-Hub-Signature-256."""
    signature = "sha256=" + hmac.new(_secret(service).encode(), body, "sha256").hexdigest()
    _require(signature, [request.headers.get("x-hub-signature-256", "")])
    if request.headers.get("x-github-event") != "issues":
        return Delivery(reason="The signature is right. Only events of issues start runs.")
    event = _read(request.state.form.get("payload") or body, _GitHub)
    added = [event.label] if event.action == "labeled" and event.label else []
    by = f"{event.sender.login[:100]} on GitHub"
    delivery = request.headers.get("x-github-delivery")
    return _deliver(service, event.repository, event.issue, added, by.strip(), body, delivery)


@router.post("/gitlab")
def gitlab(service: CurrentService, request: Request, body: Body) -> Delivery:
    """For issue events, with a signing token (Webhook-Signature) or a secret token (X-Gitlab-Token)."""
    headers = request.headers
    secret = _secret(service)
    if "webhook-signature" in headers and secret.startswith("whsec_"):
        _require(_standard_signature(secret, request, body), headers["webhook-signature"].split())
    else:
        _require(secret, [headers.get("x-gitlab-token", "")])
    if headers.get("x-gitlab-event") not in ("Issue Hook", "Confidential Issue Hook"):
        return Delivery(reason="The secret is right. Only events of issues start runs.")
    event = _read(body, _GitLab)
    issue = event.object_attributes
    change = event.changes.labels or _Change()
    issue.labels = event.labels or issue.labels or change.current
    before = {str(label) for label in change.previous or ()}
    added = issue.labels if issue.action == "open" else [x for x in change.current or () if str(x) not in before]
    delivery = headers.get("idempotency-key") or headers.get("webhook-id") or headers.get("x-gitlab-event-uuid")
    return _deliver(
        service, event.project, issue, added or (), f"{event.user.username[:100]} on GitLab".strip(), body, delivery
    )


def _deliver(
    service: Service,
    project: _Project,
    issue: _Issue,
    added: Sequence[_Named],
    by: str,
    body: bytes,
    delivery: str | None,
) -> Delivery:
    if service.label.casefold() not in (str(label).casefold() for label in added) or issue.state == "closed":
        return Delivery(reason=f"No open issue got the label `{service.label}`.")
    if (repo := service.repos.at(list(project.model_dump().values()))) is None:
        raise Refused(403, "That project is not on the list of repos that may be run.", "Add it with --repo URL.")
    # GitHub does not sign a delivery's id, so a body that is sent again under a new one must be known too.
    key = hashlib.sha256(body).hexdigest()
    seen = service.store.table("deliveries")
    name = hashlib.sha256(delivery.encode()).hexdigest() if delivery else key
    seen.put(name, key, seconds=_REMEMBERED, only_new=True)
    key = seen.get(name) or key
    if run_id := seen.get(f"run {key}"):  # the queue would start a cancelled run's work anew
        return Delivery(run_id=run_id, reason="It has its run already.")
    report = inputs.parse_issue(f"# {' '.join(issue.title.split())}\n\n{issue.body or issue.description or ''}")
    report = report.model_copy(update={"labels": tuple(map(str, issue.labels or ()))})
    task = Task(repo=repo.location, issue=report, issue_url=issue.html_url or issue.url, pr=service.pr)
    done = service.store.submit(task, by=by, known=Known(door="webhook", account=by), key=key)
    seen.put(f"run {key}", done.run_id, seconds=_REMEMBERED)
    return Delivery(**done.model_dump(), reason="The run is queued." if done.created else "It has its run already.")


def _secret(service: Service) -> str:
    if not service.webhook_secret:
        raise Refused(401, "This server takes no webhooks.", "Start it with REDFIRST_WEBHOOK_SECRET set.")
    return service.webhook_secret


def _require(expected: str | None, given: Sequence[str]) -> None:
    if not (expected and any(hmac.compare_digest(expected.encode(), each.encode()) for each in given)):
        raise Refused(401, "The signature is missing or wrong.", "Give the webhook the server's secret.")


def _standard_signature(secret: str, request: Request, body: bytes) -> str | None:
    """As Standard Webhooks defines it."""
    name = request.headers.get("webhook-id", "")
    sent = request.headers.get("webhook-timestamp", "")
    with suppress(ValueError, OverflowError):
        if abs(time.time() - int(sent)) <= _FRESH:
            key = base64.b64decode(secret.removeprefix("whsec_"))
            return "v1," + base64.b64encode(hmac.digest(key, f"{name}.{sent}.".encode() + body, "sha256")).decode()
    return None


def _read(body: bytes | str, kind: type[T]) -> T:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise BadInput(f"That is no event of an issue: {explain(error)}.", "Send it as the forge does.") from error
