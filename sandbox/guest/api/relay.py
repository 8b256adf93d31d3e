"""The app that Schemathesis tests. It lives in this process, so Schemathesis has no address and opens no socket."""

from __future__ import annotations

import email.policy
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, unquote

from .checks.calls import PATH_PARAMETER, Answer, Call, media_type
from .checks.operations import FORM, MULTIPART, Operation, is_json

# Our own client sets or consumes these.
_NOT_RELAYED = (
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "accept-encoding",
    "authorization",
    "cookie",
)


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # still percent-encoded
    query: str
    headers: dict[str, str]  # by name in lower case
    body: bytes


class Relay:
    """An ASGI app. Its first answer is the OpenAPI document; every later request goes to `forward`."""

    def __init__(self, document: dict[str, Any], forward: Callable[[Request], Answer | None]) -> None:
        self._document: dict[str, Any] | None = document
        self._forward = forward

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return
        status, headers, body = self._respond(await _read(scope, receive))
        encoded = [(name.encode("latin-1"), value.encode("latin-1", "replace")) for name, value in headers]
        await send({"type": "http.response.start", "status": status, "headers": encoded})
        await send({"type": "http.response.body", "body": body})

    def _respond(self, request: Request) -> tuple[int, list[tuple[str, str]], bytes]:
        if self._document is not None:
            body = json.dumps(self._document).encode()
            self._document = None
            return 200, [("Content-Type", "application/json")], body
        answer = self._forward(request)
        if answer is None:
            return 400, [], b""
        headers = [(name, value) for name, value in answer.headers.items() if name.lower() not in _NOT_RELAYED]
        return answer.status, headers, answer.body


async def _read(scope: Any, receive: Any) -> Request:
    body = b""
    more = True
    while more:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    return Request(scope["method"], scope["raw_path"].decode(), scope["query_string"].decode(), headers, body)


def call_of(request: Request, operation: Operation) -> Call | None:
    """None if the request is not for this operation."""
    path = _path_values(request.path, operation.documented_path)
    if path is None or request.method != operation.method:
        return None
    headers = _documented_headers(request, operation)
    body: dict[str, Any] = {}
    if request.body:
        kind = request.headers.get("content-type", "")
        body = _body(request.body, kind)
        # Our client sets the usual type for a form or for JSON.
        if kind and ("data" in body or ("json" in body and kind != "application/json")):
            headers["Content-Type"] = kind
    cookies = _documented_cookies(request, operation)
    return Call(operation.label, path=path, query=_fields(request.query), headers=headers, cookies=cookies, **body)


def _path_values(path: str, template: str) -> dict[str, str] | None:
    pieces = PATH_PARAMETER.split(template)
    fixed = pieces[::2]
    names = pieces[1::2]
    found = re.fullmatch("([^/]+)".join(map(re.escape, fixed)), path)
    if found is None:
        return None
    return {name: unquote(text, errors="surrogateescape") for name, text in zip(names, found.groups())}


def _documented_headers(request: Request, operation: Operation) -> dict[str, str]:
    headers: dict[str, str] = {}
    for parameter in operation.parameters:
        name = parameter.name.lower()
        if parameter.place == "headers" and name in request.headers and name not in _NOT_RELAYED:
            headers[parameter.name] = request.headers[name]
    return headers


def _documented_cookies(request: Request, operation: Operation) -> dict[str, str]:
    documented = {parameter.name for parameter in operation.parameters if parameter.place == "cookies"}
    pairs = (pair.strip().partition("=") for pair in request.headers.get("cookie", "").split(";"))
    return {name: value for name, _, value in pairs if name in documented}


def _body(data: bytes, kind: str) -> dict[str, Any]:
    try:
        if is_json(media_type(kind)):
            return {"json": json.loads(data)}
        if media_type(kind) == FORM and b"=" in data:
            return {"form": _fields(data.decode())}
        if media_type(kind) == MULTIPART:
            return _multipart(data, kind)
    except (ValueError, RecursionError):
        pass
    return {"data": data}


def _multipart(data: bytes, kind: str) -> dict[str, Any]:
    message: Any = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + data, policy=email.policy.HTTP)
    form: dict[str, list[str]] = {}
    files: dict[str, Any] = {}
    for part in message.iter_parts():
        name = str(part.get_param("name", header="content-disposition"))
        content = bytes(part.get_payload(decode=True) or b"").decode(errors="surrogateescape")
        if part.get_filename() is None:
            form.setdefault(name, []).append(content)
        else:
            files[name] = {"name": part.get_filename(), "content": content}
    return {"form": _single(form), "files": files} if form or files else {"data": data}


def _fields(text: str) -> dict[str, Any]:
    return _single(parse_qs(text, keep_blank_values=True, errors="surrogateescape"))


def _single(lists: dict[str, list[str]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, values in lists.items():
        fields[name] = values[0] if len(values) == 1 else values
    return fields
