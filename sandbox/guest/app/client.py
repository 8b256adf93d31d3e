"""A small HTTP client that keeps cookies and can reach only the app under test. redfirst rewrites this file."""

from __future__ import annotations

import http.client
import json as jsonlib
import time
from contextlib import closing, suppress
from email.message import Message
from html.parser import HTMLParser
from typing import Any, Mapping, Protocol
from urllib.parse import quote, urlencode, urljoin, urlsplit

HOST = "127.0.0.1"
NOTHING: Any = object()  # `json=None` sends null
_MOST_BYTES = 20_000_000
_MOST_REDIRECTS = 10
_VISIBLE = "".join(map(chr, range(33, 127)))


class AppFailed(Exception):
    """The app did not start, stopped, or let no test user in. That says nothing about what a test checks."""


class NoAnswer(Exception):
    """The app is running, but sent no whole answer."""


class Served(Protocol):
    port: int

    def check(self, patience: float = 0) -> None: ...

    def heard(self, method: str, path: str, status: int) -> None: ...


class Response:
    def __init__(self, method: str, path: str, status: int, headers: Message, body: bytes) -> None:
        self.method, self.path, self.status, self.headers, self.body = method, path, status, headers, body

    @property
    def text(self) -> str:
        try:
            return self.body.decode(self.headers.get_content_charset() or "utf-8", errors="replace")
        except LookupError:
            return self.body.decode(errors="replace")

    def json(self) -> Any:
        return jsonlib.loads(self.body)

    def __repr__(self) -> str:
        return f"<{self.status} to {self.method} {self.path[:200]}: {self.text[:200]!r}>"


class Client:
    def __init__(self, app: Served, headers: Mapping[str, str] | None = None) -> None:
        self.headers = dict(headers or {})
        self.cookies: dict[str, str] = {}
        self.timeout = 30.0  # seconds for a whole answer
        self._served = app

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Any = None,
        json: Any = NOTHING,
        form: Any = None,
        data: bytes | str | None = None,
        headers: Mapping[str, str] | None = None,
        follow: bool = False,
    ) -> Response:
        """The path goes out as it is written, `..` included."""
        if not path.startswith("/"):
            raise ValueError(f"Give a path on the app, such as /notes, and not {path!r}.")
        if params:
            path += ("&" if "?" in path else "?") + urlencode(params, doseq=True)
        sent: dict[str, str] = {}
        if json is not NOTHING:
            data = jsonlib.dumps(json)
            sent["Content-Type"] = "application/json"
        elif form is not None:
            data = urlencode(form, doseq=True)
            sent["Content-Type"] = "application/x-www-form-urlencoded"
        body = data.encode(errors="surrogatepass") if isinstance(data, str) else data
        response = self._exchange(method.upper(), path, body, [sent, self.headers, headers or {}])
        for _ in range(_MOST_REDIRECTS if follow else 0):
            target = self._redirect(response)
            if target is None:
                break
            if response.status in (307, 308):
                response = self._exchange(response.method, target, body, [sent, self.headers, headers or {}])
            else:
                response = self._exchange("GET", target, None, [self.headers])
        return response

    def get(self, path: str, **options: Any) -> Response:
        return self.request("GET", path, **options)

    def post(self, path: str, **options: Any) -> Response:
        return self.request("POST", path, **options)

    def put(self, path: str, **options: Any) -> Response:
        return self.request("PUT", path, **options)

    def patch(self, path: str, **options: Any) -> Response:
        return self.request("PATCH", path, **options)

    def delete(self, path: str, **options: Any) -> Response:
        return self.request("DELETE", path, **options)

    def _exchange(self, method: str, path: str, body: bytes | None, layers: list[Mapping[str, str]]) -> Response:
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        if cookies:
            layers = [{"Cookie": cookies}, *layers]
        by_lower_name: dict[str, tuple[str, str]] = {}
        for layer in layers:
            for name, value in layer.items():
                by_lower_name[name.lower()] = (name, value)
        headers = dict(by_lower_name.values())
        deadline = time.monotonic() + self.timeout
        with closing(http.client.HTTPConnection(HOST, self._served.port, timeout=self.timeout)) as connection:
            try:
                with suppress(BrokenPipeError, ConnectionResetError):  # an app may answer before it has read all
                    connection.request(method, quote(path, safe=_VISIBLE, errors="surrogatepass"), body, headers)
                response = Response(method, path, *_read(connection, deadline))
            except (OSError, http.client.HTTPException) as error:
                self._served.check(patience=1)
                raise NoAnswer(f"The app did not answer {method} {path[:200]}: {error!r}") from None
        for line in response.headers.get_all("Set-Cookie", []):
            self._keep(line)
        self._served.heard(method, path, response.status)
        return response

    def _keep(self, line: str) -> None:
        pair, *attributes = (part.strip() for part in line.split(";"))
        name, _, value = pair.partition("=")
        if value in ("", '""') or "max-age=0" in map(str.lower, attributes):
            self.cookies.pop(name, None)
        else:
            self.cookies[name] = value

    def _redirect(self, response: Response) -> str | None:
        """Where to go next, unless that is off the app."""
        location = response.headers.get("Location")
        if response.status not in (301, 302, 303, 307, 308) or location is None:
            return None
        here = f"{HOST}:{self._served.port}"
        try:
            target = urlsplit(urljoin(f"http://{here}{response.path}", location))
        except ValueError:
            return None
        if target.netloc not in (here, f"localhost:{self._served.port}"):
            return None
        return (target.path or "/") + (f"?{target.query}" if target.query else "")


def _read(connection: http.client.HTTPConnection, deadline: float) -> tuple[int, Message, bytes]:
    """An answer that trickles on for ever ends at the deadline, and a huge one is cut short."""
    sock = connection.sock
    body = bytearray()
    with connection.getresponse() as answer:
        while not answer.isclosed() and len(body) < _MOST_BYTES:
            sock.settimeout(max(deadline - time.monotonic(), 0.001))
            part = answer.read1(65536)
            if not part:
                if answer.length:
                    raise http.client.IncompleteRead(bytes(body), answer.length)
                break
            body += part
            if time.monotonic() > deadline and answer.length != 0:
                raise TimeoutError("timed out")
        return answer.status, answer.headers, bytes(body)


class _Inputs(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "input":
            self.found.append({name: value or "" for name, value in attrs})


def inputs(page: str, kind: str) -> dict[str, str]:
    """The names and values of a page's inputs of one type. The hidden ones hold its token against forged requests."""
    parser = _Inputs()
    parser.feed(page)
    return {x["name"]: x.get("value", "") for x in parser.found if x.get("type", "").lower() == kind and "name" in x}
