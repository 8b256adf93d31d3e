"""Stands before every route. A path wants a token unless it is listed here, so a new route is closed by default."""

import asyncio
import hmac
import re
import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...policies.errors import RedfirstError, as_redfirst_error
from ..diagnostics import json_logger, keep_traceback
from .limits import Buckets
from .metrics import Metrics
from .refusals import Refused, status_of
from .responses import refusal
from .service import Service
from .tokens import Caller

HEALTH = "/healthz"
LARGEST_BODY = 8_000_000
# With the largest body that each takes. The webhooks check their own signatures.
OPEN = {
    ("GET", HEALTH): 0,
    ("GET", "/signin"): 0,
    ("POST", "/signin"): 10_000,
    ("GET", "/static/base.css"): 0,
    ("GET", "/static/base.js"): 0,
    ("GET", "/static/icon.svg"): 0,
    ("POST", "/webhooks/github"): 1_000_000,
    ("POST", "/webhooks/gitlab"): 1_000_000,
}
_BODY_SECONDS = 60
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with none at all, a form's Origin is "null"
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def cookie_name(request: Request) -> str:
    """Two servers on one host share their cookies."""
    port = re.search(r":([0-9]{1,5})$", request.headers.get("host", ""))
    return f"redfirst-{port[1]}" if port else "redfirst"


class Guard:
    def __init__(self, app: ASGIApp, service: Service, metrics: Metrics) -> None:
        self._app, self._service, self._metrics = app, service, metrics
        self._callers, self._probes, self._failed_sign_ins = (
            Buckets(service.rate),
            Buckets(service.rate),
            Buckets(service.rate / 5),
        )
        self._log = json_logger()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        began = time.perf_counter()
        status = 0
        fields: dict[str, Any] = {}
        request.state.caller, request.state.form = None, {}

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, _replaying(await self._admit(request), receive), answer)
        except ClientDisconnect:
            status = status or 499
        except Exception as raised:
            error = as_redfirst_error(raised, keep_traceback)
            fields["reason"] = error.cause[:300]
            if not status:
                await self._refusal(request, error)(scope, receive, answer)
        seconds = time.perf_counter() - began
        caller = request.state.caller
        self._metrics.count(request.method, getattr(scope.get("route"), "path", "none"), status, seconds)
        fields |= {"method": request.method, "path": scope["path"][:200], "status": status, "ms": round(seconds * 1000)}
        write = self._log.error if status >= 500 else self._log.info
        write("request", **fields, token=caller.name if caller else None, client=_address(request))

    async def _admit(self, request: Request) -> bytes:
        route = (request.method, request.scope["path"])
        if route[1] != HEALTH:  # a load balancer asks by address
            self._check_origin(request)
        elif not self._probes.take(_address(request)):
            raise _too_many()
        if route in OPEN:
            caller = None
            body = await _body(request, OPEN[route])
        else:
            caller = request.state.caller = await run_in_threadpool(self._caller, request)
            if not self._callers.take(caller.name):
                raise _too_many()
            body = await _body(request, LARGEST_BODY if len(caller.roles) > 1 else 10_000)
        if request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
            request.state.form = _form(body)
        if route == ("POST", "/signin"):  # each stores a session
            secret = request.state.form.get("token", "").strip()
            owner = await run_in_threadpool(self._service.tokens.of_secret, secret)
            if owner and not self._callers.take(owner.name):
                raise _too_many()
        if caller and caller.session and request.method not in ("GET", "HEAD"):
            given = request.headers.get("x-csrf-token") or request.state.form.get("csrf", "")
            if not hmac.compare_digest(given.encode(), caller.csrf.encode()):
                raise Refused(403, "That did not come from a page of this sign-in.", "Go back, and send it again.")
        return body

    def _check_origin(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        origin = request.headers.get("origin")
        if (name := re.sub(r":[0-9]{1,5}$", "", host).strip("[]")) not in self._service.hosts:
            raise Refused(400, f"This server is not known as {name[:100]!r}.", "Start it with --allow-host NAME.")
        foreign = request.method != "GET" and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")):
            raise Refused(403, "That request comes from another site.", "A proxy must pass on the Host header.")

    def _caller(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            found = self._service.tokens.of_secret(secret.strip())
        else:
            found = self._service.tokens.of_session(request.cookies.get(cookie_name(request), ""))
        if found is None:
            raise Refused(401, "A valid token is needed.", "Sign in, or send `Authorization: Bearer TOKEN`.")
        return found

    def _refusal(self, request: Request, error: RedfirstError) -> Response:
        """Only failures count against an address, so a flood through the team's proxy locks nobody out."""
        if status_of(error) == 401 and not self._failed_sign_ins.take(_address(request)):
            error = _too_many()
        return refusal(request, error)


async def _body(request: Request, most: int) -> bytes:
    too_large = Refused(413, f"The request's body is larger than {most:,} bytes.", "Send less.")
    declared = request.headers.get("content-length", "")
    body = bytearray()
    if declared.isdecimal() and (len(declared) > 12 or int(declared) > most):
        raise too_large
    with suppress(TimeoutError):
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise too_large
            return bytes(body)
    raise Refused(408, f"The request's body took more than {_BODY_SECONDS} s.", "Try again.")


def _form(body: bytes) -> dict[str, str]:
    """Browsers send every line break as CRLF."""
    try:
        fields = parse_qsl(body.decode(errors="replace"), max_num_fields=50)
    except ValueError:
        return {}
    return {name: value.replace("\r\n", "\n") for name, value in fields}


def _replaying(body: bytes, receive: Receive) -> Receive:
    first: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return first.pop() if first else await receive()

    return again


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _too_many() -> Refused:
    return Refused(429, "There are too many requests.", "Wait a moment, and try again.")
