"""The calls that a user could make from the app's pages: its links and its forms."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, unquote

from ..api.checks.calls import Answer, Call, Caller, is_token, own_address
from ..api.examples import is_id
from ..api.scripts import SAMPLE
from ..api.trials import CHANGING, Avoided, Trials
from ..app.harness import AppFailed, NoAnswer
from .markers import ID, Page

_MOST_PAGES, _MOST_ALIKE = 60, 2
_VALUES = {
    "email": f"{SAMPLE}@example.com",
    "url": f"https://example.invalid/{SAMPLE}",
    "password": f"{SAMPLE}-Pass-12",
    "date": "2030-01-15",
    "time": "12:00",
    "datetime-local": "2030-01-15T12:00",
    "number": "1",
    "range": "1",
}


def crawl(trials: Trials, user: str | None, starts: Sequence[str], deadline: float) -> Iterator[Call]:
    caller = Caller(trials, user)
    waiting = list(starts)
    seen = set(starts)
    alike: Counter[str] = Counter()
    while waiting and sum(alike.values()) < _MOST_PAGES and time.monotonic() < deadline:
        address = waiting.pop(0)
        call = call_for("GET", address)
        if alike[call.operation] >= _MOST_ALIKE or trials.avoids("GET", address):
            continue
        alike[call.operation] += 1
        if CHANGING.search(call.template):
            yield call
            continue
        with suppress(Avoided, NoAnswer, AppFailed):
            answer = caller.send(call)
            if answer.status < 300 or answer.status >= 500:
                yield call
            links = [answer.location]
            if answer.ok and "html" in answer.media_type:
                elements = Page(answer.text).elements
                links += [
                    own_address(address, x.get("href") or x.get("src") or "")
                    for tag, x in elements
                    if tag in ("a", "img")
                ]
                yield from _forms(answer, address, elements)
            new = [link for link in dict.fromkeys(links) if link and link not in seen]
            seen.update(new)
            waiting += new


def call_for(method: str, address: str) -> Call:
    """With a placeholder for each id, and for the name of a file."""
    path, _, query = address.partition("?")
    values: dict[str, Any] = {}

    def placeholder(name: str, value: str) -> str:
        if name in values:
            name += str(len(values) + 1)
        values[name] = unquote(value)
        return f"{{{name}}}"

    parts: list[str] = []
    for part in path.split("/"):
        parts.append(placeholder("id", part) if re.fullmatch(ID, part) else part)
    if len(parts) > 2 and re.fullmatch(r".+\.\w{1,5}", parts[-1]):
        parts[-1] = placeholder("name", parts[-1])
    given = dict(parse_qsl(query, keep_blank_values=True))
    ids = [name for name, value in given.items() if is_id(name) and re.fullmatch(ID, value)]
    ending = ""
    if ids:
        ending = f"?{ids[0]}={placeholder('id', given.pop(ids[0]))}"
    return Call(f"{method} {'/'.join(parts)}{ending}", path=values, query=given)


def _forms(page: Answer, address: str, elements: Sequence[tuple[str, dict[str, str]]]) -> Iterator[Call]:
    starts = [at for at, (tag, _) in enumerate(elements) if tag == "form"]
    for start, end in zip(starts, [*starts[1:], len(elements)]):
        form = elements[start][1]
        action = own_address(address, form.get("action") or address)
        if not action:
            continue
        values, files, guarded = _fields(elements[start + 1 : end])
        if form.get("method", "get").upper() != "POST":
            call = call_for("GET", action.partition("?")[0])
            yield replace(call, query=values)
            continue
        call = call_for("POST", action)
        here = call_for("GET", address)
        same = here.path.items() <= call.path.items() and not here.query
        multipart = files or "multipart" in form.get("enctype", "")
        source = None
        if guarded:
            source = here.template if same else page.call.address
        yield replace(call, form=values, files=files if multipart else None, page=source)


def _fields(elements: Sequence[tuple[str, dict[str, str]]]) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """The values, the files, and whether there is a token against forged requests."""
    values: dict[str, Any] = {}
    files: dict[str, Any] = {}
    guarded = False
    choosing = ""
    for tag, given in elements:
        name = given.get("name", "")
        kind = given.get("type", "submit" if tag == "button" else "text").lower()
        if tag == "option" and choosing and not values.get(choosing):
            values[choosing] = given.get("value", "")
        elif not name or tag not in ("input", "textarea", "select", "button") or "disabled" in given:
            continue
        elif tag == "select":
            choosing = name
        elif kind == "hidden" and is_token(name):
            guarded = True
        elif kind == "file":
            files[name] = {"name": f"{SAMPLE}.txt", "content": SAMPLE}
        elif kind == "checkbox":
            if "required" in given or re.search("private", name, re.IGNORECASE):
                values[name] = given.get("value", "on")
        elif kind in ("hidden", "radio", "submit"):
            values.setdefault(name, given.get("value", ""))
        elif kind == "number" and given.get("min"):
            values[name] = given["min"]
        else:
            values[name] = _VALUES.get(kind, SAMPLE)
    return values, files, guarded
