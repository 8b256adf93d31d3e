"""Pages, JSON and the bundled files, as responses."""

import hashlib
import json
import os
import re
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from jinja2 import Environment
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from ...policies.audit.secrets import Redactor
from ...policies.errors import RedfirstError
from ...policies.wording import counted
from ..reports import pages, steps
from . import advice, listings
from .refusals import Refused, status_of
from .repos import short

_HERE = Path(__file__).parent
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOR_PROGRAMS = ("/api/", "/webhooks/", "/healthz", "/metrics", "/openapi.json")
_TONES = {
    "good": ("fixed", "reproduced", "improved", "answered", "pass"),
    "bad": ("not-reproduced", "not-fixed", "not-improved", "fail", "error", "interrupted", "set-aside"),
    "busy": ("running",),
    "warn": ("waiting", "review"),
}


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        """In ASCII: a log can hold text that UTF-8 cannot."""
        return json.dumps(content).encode()


def page(request: Request, template: str, code: int = 200, **values: object) -> HTMLResponse:
    caller = request.state.caller  # within a macro, Jinja has its own use for that name
    known = {"caller": caller, "csrf_token": caller and caller.csrf, "path": request.scope["path"], "waiting": 0}
    return HTMLResponse(_templates().get_template(f"{template}.html").render(known | values), code)


def refusal(request: Request, error: RedfirstError) -> Response:
    code = status_of(error)
    path = request.scope["path"]
    cause, remedy = map(Redactor(os.environ).text, (error.cause, error.remedy))
    if code >= 500 and request.state.caller is None:
        cause, remedy = "The server cannot answer now.", "Try again shortly; its log says why."
    if path.startswith(_FOR_PROGRAMS) or "text/html" not in request.headers.get("accept", ""):
        response = Json({"ok": False, "reason": f"{cause} {remedy}"}, code)
    elif code == 401:
        query = request.scope["query_string"].decode("latin-1")
        after = f"{path}?{query}".rstrip("?") if request.method == "GET" else _came_from(request)
        response = page(request, "signin", code, next=after, problem=cause if path == "/signin" else None)
    else:
        back = _came_from(request) if request.method == "POST" else "/"
        response = page(request, "refusal", code, title=HTTPStatus(code).phrase, cause=cause, remedy=remedy, back=back)
    if code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if code in (429, 503):
        response.headers["Retry-After"] = "5"
    return response


def own_address(address: str) -> str:
    """The address, if it is a page of this server."""
    return address if re.fullmatch(r"/(?!/)[\w/.?=&%+~-]*", address, re.ASCII) else "/"


def _came_from(request: Request) -> str:
    """The page that holds the form. The body of a request is not read until its token is known to be good."""
    if request.scope["path"] == "/signin":
        return own_address(request.state.form.get("next", ""))
    try:
        referrer = urlsplit(request.headers.get("referer", ""))
    except ValueError:
        return "/"
    return own_address(f"{referrer.path}?{referrer.query}".rstrip("?"))


def asset(name: str) -> Response:
    if name not in _assets():
        raise Refused(404, "There is no such file.", "Reload the page.")
    headers = {"Cache-Control": "private, max-age=604800"}  # its address changes with it
    return Response(_assets()[name], media_type=_TYPES[Path(name).suffix], headers=headers)


@cache
def _assets() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (_HERE / "static").iterdir() if file.suffix in _TYPES}


@cache
def _asset_address(name: str) -> str:
    return f"/static/{name}?{hashlib.sha256(_assets()[name]).hexdigest()[:8]}"


def tone(word: str | None) -> str:
    return next((tone for tone, words in _TONES.items() if word in words), "other")


def _ticks(text: str | None) -> list[tuple[bool, str]]:
    """A message's parts, and whether each stands in backticks."""
    return [(index % 2 == 1, part) for index, part in enumerate(re.split(r"(?<!`)`([^`\n]{1,200})`(?!`)", text or ""))]


@cache
def _templates() -> Environment:
    environment = pages.environment(_HERE / "templates")
    environment.auto_reload = False
    helpers: dict[str, object] = {
        "asset": _asset_address,
        "tone": tone,
        "ticks": _ticks,
        "short": short,
        "set_of": frozenset,
        "advice": advice,
    }
    helpers |= {"counted": counted, "headline": steps.headline}
    cast(dict[str, object], environment.globals).update(helpers, diff_files=listings.diff, output_lines=listings.output)
    return environment
