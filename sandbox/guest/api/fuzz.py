"""Lets Schemathesis make the requests. Each goes through our own client, which can reach nothing but the app."""

from __future__ import annotations

import gzip
import json
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from email.message import Message
from importlib import import_module
from typing import Any

from ..app.harness import AppFailed, NoAnswer
from .checks.calls import Answer, Call, Caller
from .checks.operations import Operation
from .observations import Watch
from .relay import Relay, Request, call_of
from .trials import Avoided, Trials

_MOST_SLOW = 2  # of one operation's answers, before it is left alone
_SETTINGS: dict[str, Any] = {
    "seed": 1,
    "workers": 1,
    "max-redirects": 0,
    "continue-on-failure": True,
    "suppress-health-check": ["all"],
    "analysis": {"constants": {"enabled": False}},
    "cache": {"enabled": False},
    "auth": {"auto-signup": False},
    # The delivered checks judge, so that the search and the tests cannot disagree.
    "checks": {"enabled": False},
    "generation": {
        "mode": "all",
        "max-examples": 25,
        "database": "none",
        "with-security-parameters": False,
        "exclude-header-characters": "\0",  # servers refuse it before the app sees the request
    },
    "phases": {"coverage": {"unexpected-methods": []}},
}


def loaded(document: dict[str, Any]) -> Any:
    """Schemathesis's schema, only to be read."""
    schemathesis: Any = import_module("schemathesis")
    return schemathesis.openapi.from_dict(document, config=schemathesis.Config.from_dict(_SETTINGS))


class Fuzzer:
    def __init__(self, trials: Trials, watch: Watch, operations: Sequence[Operation], most_requests: int) -> None:
        self._trials = trials
        self._watch = watch
        self._most_requests = most_requests
        self._operations = {f"{each.method} {each.documented_path}": each for each in operations}
        self._user = next(iter(trials.users), None)
        self._operation: Operation | None = None  # that the next request is for
        self._lock = threading.Lock()
        self._over = False
        self._slow: Counter[str] = Counter()
        self._signed_in_at = 0.0
        self._phase = ""
        self._failure: BaseException | None = None
        self.phases: Counter[str] = Counter()  # requests in each
        self.troubles: dict[str, str] = {}  # by operation

    def run(self, document: dict[str, Any], seconds: float) -> None:
        events = self._start(document, seconds)
        # Making one value can take the engine far past its time, and then it is left behind.
        engine = threading.Thread(target=self._follow, args=(events,), daemon=True)
        engine.start()
        deadline = time.monotonic() + seconds + 2
        while engine.is_alive() and time.monotonic() < deadline and not (self._over or self._failure):
            engine.join(0.1)
        with self._lock:
            self._over = True
        events.stop()
        if self._failure:
            raise self._failure

    def _start(self, document: dict[str, Any], seconds: float) -> Any:
        schemathesis: Any = import_module("schemathesis")

        def before_call(context: Any, case: Any, kwargs: Any) -> None:
            self._operation = self._operations.get(case.operation.label)

        _precompute_charmap()
        schemathesis.hook(before_call)
        relay = Relay(document, self._forward)
        schema = schemathesis.openapi.from_asgi("/openapi.json", relay, config=schemathesis.Config.from_dict(_SETTINGS))
        schema.config.max_time = max(int(seconds), 1)
        return import_module("schemathesis.engine").from_schema(schema).execute()

    def _follow(self, events: Any) -> None:
        try:
            for event in events:
                kind = type(event).__name__
                if self._over:
                    return
                if kind == "PhaseStarted":
                    self._phase = event.phase.name.name.lower().partition("_")[0]
                elif kind == "NonFatalError":
                    self.troubles.setdefault(event.label, str(event.value).strip().partition("\n")[0][:160])
                elif kind == "FatalError":
                    raise event.exception
        except Exception as error:
            self._failure = error

    def _forward(self, request: Request) -> Answer | None:
        """None when the app was not asked, or gave no answer."""
        with self._lock:
            if self._over or self._operation is None:
                return None
            call = call_of(request, self._operation)
            if call is None or self._slow[call.operation] >= _MOST_SLOW:
                return None
            return self._send(call)

    def _send(self, call: Call) -> Answer | None:
        trials = self._trials
        sent_before = trials.requests
        user = None if trials.is_sign_in(call.address) else self._user
        try:
            answer = Caller(trials, user).send(call)
        except (Avoided, ValueError):  # the second is a header that HTTP cannot carry
            return None
        except (NoAnswer, AppFailed) as error:
            if trials.requests == sent_before:  # the app would not start again
                self._failure = error
                return None
            self._slow[call.operation] += trials.slow
            self._watch.see(Answer(call, 0, Message(), b""))
            return None
        self.phases[self._phase] += 1
        self._over = sum(self.phases.values()) >= self._most_requests
        self._watch.see(answer)
        signed_out = answer.status == 401 or trials.is_sign_in(answer.location.partition("?")[0])
        if user and signed_out and time.monotonic() > self._signed_in_at + 2:
            trials.sign_in_again()
            self._signed_in_at = time.monotonic()
        return answer


def _precompute_charmap() -> None:
    """With no cache, it takes seconds to learn that UTF-8 has every character but the surrogates."""
    with suppress(Exception):
        charmap: Any = import_module("hypothesis.internal.charmap")
        file = charmap.charmap_file("codec-v2-utf-8")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(json.dumps([[[0, 0xD7FF], [0xE000, 0x10FFFF]], []]).encode()))
