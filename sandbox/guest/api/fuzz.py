"""Lets Schemathesis make the requests. Each goes through our own client, which can reach nothing but the app."""

from __future__ import annotations

import email.policy
import gzip
import io
import json
import re
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.message import Message
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ..app.harness import AppFailed, NoAnswer
from .checks.calls import Answer, Call, Caller, media_type
from .checks.operations import FORM, MULTIPART, Operation, is_json
from .observations import Watch
from .trials import Avoided, Trials

_BASE = "http://127.0.0.1"
_MOST_SLOW = 2  # of one operation's answers, before it is left alone
_NOT_SENT = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding", "authorization", "cookie")


def loaded(raw: dict[str, Any]) -> Any:
    schemathesis: Any = import_module("schemathesis")
    settings: dict[str, Any] = {
        "seed": 1,
        "base-url": _BASE,
        "max-redirects": 0,
        "continue-on-failure": True,
        "suppress-health-check": ["all"],
        "analysis": {"constants": {"enabled": False}},
        "cache": {"enabled": False},
        "auth": {"auto-signup": False},
        # The delivered checks judge, so that the search and the tests cannot disagree.
        "checks": {"enabled": False},
        "generation": {"mode": "all", "max-examples": 25, "database": "none", "with-security-parameters": False},
        "phases": {"coverage": {"unexpected-methods": []}},
    }
    return schemathesis.openapi.from_dict(raw, config=schemathesis.Config.from_dict(settings))


class Fuzzing:
    def __init__(self, trials: Trials, watch: Watch, operations: Sequence[Operation], most: int) -> None:
        self._trials, self._watch, self._most = trials, watch, most
        self._operations = {f"{x.method} {x.documented_path}": x for x in operations}
        self._user = next(iter(trials.users), None)
        self._current = threading.local()
        self._lock = threading.Lock()
        self._over = False
        self._slow: Counter[str] = Counter()
        self._signed_in_at = 0.0
        self._phase = ""
        self.phases: Counter[str] = Counter()  # requests in each
        self.troubles: dict[str, str] = {}  # by operation
        self._failure: BaseException | None = None

    def run(self, schema: Any, seconds: float) -> None:
        requests: Any = import_module("requests")
        adapter = type("Adapter", (requests.adapters.HTTPAdapter,), {"send": self._send})()

        def get_adapter(*_: Any, **__: Any) -> Any:
            return adapter

        def before_call(context: Any, case: Any, kwargs: Any) -> None:
            self._current.label = case.operation.label

        _spare_hypothesis_a_table()
        schema.config.max_time = max(int(seconds), 1)
        requests.Session.get_adapter = get_adapter
        import_module("schemathesis").hook(before_call)
        # Making one value can take the engine far past its time, and then it is left behind.
        engine = threading.Thread(target=self._drive, args=(schema,), daemon=True)
        engine.start()
        deadline = time.monotonic() + seconds + 2
        while engine.is_alive() and time.monotonic() < deadline and not (self._over or self._failure):
            engine.join(0.1)
        with self._lock:
            self._over = True
        if self._failure:
            raise self._failure

    def _drive(self, schema: Any) -> None:
        try:
            for event in import_module("schemathesis.engine").from_schema(schema).execute():
                kind = type(event).__name__
                if kind == "PhaseStarted":
                    self._phase = event.phase.name.name.lower().partition("_")[0]
                elif kind == "NonFatalError":
                    self.troubles.setdefault(event.label, str(event.value).strip().partition("\n")[0][:160])
                elif kind == "FatalError":
                    raise event.exception
        except Exception as error:
            self._failure = error

    def _send(self, request: Any, **_: Any) -> Any:
        operation = self._operations.get(vars(self._current).get("label", ""))
        if self._over:
            threading.Event().wait()  # the engine cannot be stopped from outside; it ends with the process
        with self._lock:
            call = None if self._over or operation is None else call_of(request, operation)
            answer = self._answer(call) if call and self._slow[call.operation] < _MOST_SLOW else None
        headers = [(x, y) for x, y in answer.headers.items() if x.lower() not in _NOT_SENT] if answer else []
        body, status = (answer.body, answer.status) if answer else (b"", 400)
        raw = import_module("urllib3").HTTPResponse(io.BytesIO(body), headers, status, preload_content=False)
        return import_module("requests.adapters").HTTPAdapter().build_response(request, raw)

    def _answer(self, call: Call) -> Answer | None:
        trials, before = self._trials, self._trials.requests
        try:
            answer = Caller(trials, None if trials.is_sign_in(call.address) else self._user).send(call)
        except (Avoided, ValueError):  # the second is a header that HTTP cannot carry
            return None
        except (NoAnswer, AppFailed) as error:
            if trials.requests == before:  # the app would not start again
                self._failure = error
                return None
            self._slow[call.operation] += trials.slow
            self._watch.see(Answer(call, 0, Message(), b""))
            return None
        self.phases[self._phase] += 1
        self._over = sum(self.phases.values()) >= self._most
        self._watch.see(answer)
        lapsed = answer.status == 401 or trials.is_sign_in(answer.location.partition("?")[0])
        if lapsed and self._user and not trials.is_sign_in(call.address) and time.monotonic() > self._signed_in_at + 2:
            trials.sign_in_again()
            self._signed_in_at = time.monotonic()
        return answer


def _spare_hypothesis_a_table() -> None:
    """With no cache, it takes seconds to learn that UTF-8 has every character but the surrogates."""
    with suppress(Exception):
        charmap: Any = import_module("hypothesis.internal.charmap")
        file = charmap.charmap_file("codec-v2-utf-8")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(json.dumps([[[0, 0xD7FF], [0xE000, 0x10FFFF]], []]).encode()))


def call_of(request: Any, operation: Operation) -> Call | None:
    """The parts of a request that the `requests` package has prepared. None if it is not for this operation."""
    url = urlsplit(str(request.url))
    pieces = re.split(r"\{([^{}]+)\}", operation.documented_path)
    found = re.fullmatch("([^/]+)".join(map(re.escape, pieces[::2])), url.path)
    if found is None or request.method != operation.method:
        return None
    parts: dict[str, Any] = {
        "path": {name: unquote(text, errors="surrogateescape") for name, text in zip(pieces[1::2], found.groups())},
        "query": _fields(url.query),
    }
    sent: Mapping[str, Any] = request.headers
    named = [x.name for x in operation.parameters if x.place == "headers" and x.name.lower() not in _NOT_SENT]
    parts["headers"] = {name: _text(sent[name]) for name in named if name in sent}
    cookies = (pair.strip().partition("=") for pair in _text(sent.get("Cookie", "")).split(";"))
    known = {x.name for x in operation.parameters if x.place == "cookies"}
    parts["cookies"] = {name: value for name, _, value in cookies if name in known}
    data: Any = request.body.encode(errors="replace") if isinstance(request.body, str) else request.body
    if isinstance(data, bytes) and data:
        kind = _text(sent.get("Content-Type", ""))
        body = _body(data, kind)
        if kind and ("data" in body or ("json" in body and kind != "application/json")):
            parts["headers"]["Content-Type"] = kind
        parts.update(body)
    return Call(operation.label, **parts)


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
    return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
