"""Calls to the app, which remember what was sent."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from json import dumps, loads
from typing import Any, cast
from urllib.parse import quote, urlencode, urljoin, urlsplit

NO_BODY: Any = ...
PATH_PARAMETER = re.compile(r"\{([^{}]+)\}")
_BOUNDARY = "boundary-7f3a91c2"
_MOST_REDIRECTS = 5


@dataclass(frozen=True)
class Call:
    operation: str  # as in "GET /notes/{id}"
    path: dict[str, Any] = field(default_factory=lambda: {})
    query: dict[str, Any] = field(default_factory=lambda: {})
    headers: dict[str, Any] = field(default_factory=lambda: {})
    cookies: dict[str, Any] = field(default_factory=lambda: {})
    json: Any = NO_BODY
    form: dict[str, Any] | None = None
    files: dict[str, Any] | None = None  # each has a `name` and a `content`
    data: bytes | None = None
    page: str | None = None  # has the form; its hidden inputs, such as a CSRF token, are sent too
    slashes: bool = False  # those in the path's values stay as they are

    @property
    def method(self) -> str:
        return self.operation.partition(" ")[0]

    @property
    def template(self) -> str:
        return self.operation.partition(" ")[2]

    @property
    def address(self) -> str:
        return self.filled(self.template)

    def filled(self, template: str) -> str:
        def value(match: re.Match[str]) -> str:
            text = as_text(self.path.get(match[1], match[0]))
            return quote(text, safe="/," if self.slashes else ",", errors="surrogateescape")

        return PATH_PARAMETER.sub(value, template)


@dataclass(frozen=True)
class Answer:
    call: Call
    status: int
    headers: Any = field(repr=False)
    body: bytes

    def __repr__(self) -> str:
        return f"<{self.status} for {self.call.method} {self.call.address}: {self.text[:200]!r}>"

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def rejected(self) -> bool:
        """The app did not like the input."""
        return self.status in (400, 409, 413, 415, 422)

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def media_type(self) -> str:
        return media_type(self.headers.get("Content-Type") or "")

    @property
    def location(self) -> str:
        """Where in the app the answer points to; empty if that is nowhere, or elsewhere."""
        return own_address(self.call.address, self.headers.get("Location") or "")

    def json(self) -> Any:
        return loads(self.body)


class Caller:
    """One of the configured users, or with no name a visitor who is signed out."""

    def __init__(self, app: Any, user: str | None = None) -> None:
        self.avoids = app.avoids
        self._client = app.visitor() if user is None else app.user(user)

    def call(self, operation: str, **parts: Any) -> Answer:
        return self.send(Call(operation, **parts))

    def send(self, call: Call) -> Answer:
        headers = {name: as_text(value) for name, value in call.headers.items()}
        if call.cookies:
            cookies = {**self._client.cookies, **call.cookies}
            headers["Cookie"] = "; ".join(f"{name}={as_text(value)}" for name, value in cookies.items())
        kind, body = self._body(call)
        if kind and not any(name.lower() == "content-type" for name in headers):
            headers["Content-Type"] = kind
        address = call.address
        if call.query:
            address += "&" if "?" in call.template else "?"
            address += _encoded(call.query)
        response = self._client.request(call.method, address, data=body, headers=headers)
        return Answer(call, response.status, response.headers, response.body)

    def follow(self, answer: Answer) -> Answer:
        """The page at which a browser would end up, if it stays within the app."""
        for _ in range(_MOST_REDIRECTS):
            if not (300 <= answer.status < 400 and answer.location) or self.avoids("GET", answer.location):
                break
            answer = self.call(f"GET {answer.location}")
        return answer

    def _body(self, call: Call) -> tuple[str, bytes | None]:
        if call.json is not NO_BODY:
            return "application/json", dumps(call.json).encode()
        if call.form is None and call.files is None:
            return "", call.data
        form = {**self._hidden(call), **(call.form or {})}
        if call.files is None:
            return "application/x-www-form-urlencoded", _encoded(form).encode()
        parts = [(f'name="{name}"', text) for name, text in _pairs(form)]
        for name, file in call.files.items():
            shown = str(file["name"]).replace("\\", "\\\\").replace('"', '\\"')
            parts.append((f'name="{name}"; filename="{shown}"\r\nContent-Type: text/plain', str(file["content"])))
        body = "".join(f"--{_BOUNDARY}\r\nContent-Disposition: form-data; {head}\r\n\r\n{x}\r\n" for head, x in parts)
        whole = f"{body}--{_BOUNDARY}--\r\n".encode(errors="surrogateescape")
        return f"multipart/form-data; boundary={_BOUNDARY}", whole

    def _hidden(self, call: Call) -> dict[str, str]:
        if call.page is None:
            return {}
        inputs = _HiddenInputs()
        inputs.feed(self.follow(self.call(f"GET {call.filled(call.page)}")).text)
        return inputs.tokens


class _HiddenInputs(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tokens: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "input" and given.get("type", "").lower() == "hidden" and is_token(given.get("name", "")):
            self.tokens.setdefault(given["name"], given.get("value", ""))


def is_token(name: str) -> bool:
    return re.search("[cx]srf|token|nonce", name, re.IGNORECASE) is not None


def own_address(here: str, link: str) -> str:
    """The path and query of a link, if it leads to the app."""
    try:
        parts = urlsplit(urljoin(f"http://127.0.0.1{here}", link))
    except ValueError:
        return ""
    if not link or parts.scheme != "http" or parts.hostname not in ("127.0.0.1", "localhost"):
        return ""
    return "/" + parts.path.lstrip("/") + (f"?{parts.query}" if parts.query else "")


def media_type(header: str) -> str:
    return header.partition(";")[0].strip().lower()


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value, default=str)


def _pairs(values: dict[str, Any]) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    for name, value in values.items():
        several = cast("list[Any]", value) if isinstance(value, list) else [value]
        pairs += [(name, as_text(each)) for each in several]
    return pairs


def _encoded(values: dict[str, Any]) -> str:
    return urlencode(_pairs(values), errors="surrogateescape")
