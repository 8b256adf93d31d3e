"""All that a test could assert about an action. The search keeps what is steady, and what sets it apart."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

from contextlib import suppress
from html.parser import HTMLParser
from typing import Any, Iterator, NamedTuple

from ..unit.assertions import describe, is_portable, literal
from . import forms, orm
from .request import RESULT
from .scope import Scope

_DEEPEST = 3
_MOST_ITEMS = 3
_SHORTEST_TEXT, _LONGEST_TEXT = 4, 70


class Observation(NamedTuple):
    """`role` is "outcome" for what is always asserted, "whole" for what makes the parts needless, "part" or "state"."""

    role: str
    code: str
    relation: str
    expected: str
    before: str = ""
    effect: str = ""  # what has happened, in words


def is_response(value: Any) -> bool:
    return isinstance(getattr(value, "status_code", None), int) and hasattr(value, "headers")


def is_command_result(value: Any) -> bool:
    return type(value).__name__ == "Result" and hasattr(value, "exit_code")


def of_result(value: Any, scope: Scope) -> Iterator[Observation]:
    if is_response(value):
        yield from _of_response(value, scope)
    elif is_command_result(value):
        yield Observation("outcome", f"{RESULT}.exit_code", "==", str(value.exit_code))
        if value.output:
            yield from of_text(f"{RESULT}.output", value.output, scope)
    else:
        yield from _of_value(RESULT, value, scope, 0)


def equal(role: str, code: str, value: Any, scope: Scope, before: str = "", effect: str = "") -> Iterator[Observation]:
    """Nothing if there is no way to write the value that would hold on another machine."""
    expected = _written(value, scope)
    if expected:
        relation = "is" if value is None or isinstance(value, bool) else "=="
        yield Observation(role, code, relation, expected, before, effect)


def _written(value: Any, scope: Scope) -> str | None:
    if scope.is_subject(value) and (known := scope.code_of(value)):
        return known
    if type(value) is list and value and len(value) <= _MOST_ITEMS and all(map(orm.is_row, value)):
        known_rows = [scope.code_of(row) for row in value]
        return f"[{', '.join(map(str, known_rows))}]" if all(known_rows) else None
    if isinstance(value, str) or type(value).__name__ == "__proxy__":  # Django's lazy text
        return _with_keys("".join(str(value)), scope)
    return literal(value)


def _with_keys(text: str, scope: Scope) -> str | None:
    """An address often holds the key of one of the test's objects, which is new each time."""
    code = literal(text)
    if not code or "{" in text or not code.startswith('"'):
        return code
    for name, thing in scope.where(orm.is_row):
        for field, value in vars(thing).items():
            is_key = type(value).__name__ == "UUID" or (field == "id" and f"/{value}/" in f"{text}/")
            if is_key and str(value) in code:
                old = f"/{value}" if field == "id" else str(value)
                code = code.replace(old, old.replace(str(value), f"{{{name}.{field}}}"), 1)
    return f"f{code}" if "{" in code else code


def _of_value(code: str, value: Any, scope: Scope, depth: int) -> Iterator[Observation]:
    role = "part" if depth else "whole"
    if type(value).__name__.endswith("QuerySet"):
        code, value = f"list({code})", list(value)
    if isinstance(value, str) and not depth:
        yield from of_text(code, value, scope)
        return
    yield from equal(role, code, value, scope)
    if depth >= _DEEPEST:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(key, str) and key not in ("id", "pk"):
                yield from _of_value(f"{code}[{literal(key)}]", item, scope, depth + 1)
    elif type(value) in (list, tuple):
        yield Observation("part", f"len({code})", "==", str(len(value)))
        for index, item in enumerate(value[:_MOST_ITEMS]):
            yield from _of_value(f"{code}[{index}]", item, scope, depth + 1)
    elif orm.is_row(value):
        for name in orm.fields(type(value)):
            if name != "id" and not orm.related_model(type(value), name) and getattr(value, name):
                yield from equal("part", f"{code}.{name}", getattr(value, name), scope)
    elif hasattr(value, "__dataclass_fields__") or hasattr(type(value), "model_fields"):
        for name, item in getattr(value, "__dict__", {}).items():
            yield from _of_value(f"{code}.{name}", item, scope, depth + 1)
    elif literal(value) is None:
        for line in describe(code, value, scope.target.is_ours):
            if line.get("check") in ("==", "is", "approx"):
                yield Observation("part", line.get("code", ""), line.get("check", ""), line.get("expected", ""))


def _of_response(response: Any, scope: Scope) -> Iterator[Observation]:
    yield Observation("outcome", f"{RESULT}.status_code", "==", str(int(response.status_code)))
    if "Location" in response.headers:
        yield from equal("whole", f'{RESULT}.headers["Location"]', response.headers["Location"], scope)
        return
    kind = response.headers.get("Content-Type", "")
    if "Content-Disposition" in response.headers:
        yield from equal(
            "part", f'{RESULT}.headers["Content-Disposition"]', response.headers["Content-Disposition"], scope
        )
    with suppress(Exception):
        if "json" in kind and hasattr(response, "json"):
            is_method = callable(response.json)
            data = response.json() if is_method else response.json
            yield from _of_value(f"{RESULT}.json{'()' * is_method}", data, scope, 0)
            return
        code, text = _text_of(response)
        if "html" in kind and getattr(response, "templates", None) and response.status_code < 400:
            yield from _fragments(code, text, _PageText.of(text) if "<" in text else [])
            yield from _of_templates(response, scope)
        elif "html" in kind and "<" in text:
            if response.status_code < 400 or any(each in text for each in scope.target.texts if len(each) > 12):
                yield from _fragments(code, text, _PageText.of(text))
        elif text:
            yield from of_text(code, text, scope)
    if kind and "html" not in kind:
        yield from equal("part", f'{RESULT}.headers["Content-Type"]', kind, scope)


def _of_templates(response: Any, scope: Scope) -> Iterator[Observation]:
    """Django's client keeps what the view gave to its template."""
    yield from equal("part", f"{RESULT}.templates[0].name", response.templates[0].name, scope)
    context = response.context[0] if isinstance(response.context, list) else response.context
    for name, value in context.dicts[-1].items():
        code = f"{RESULT}.context[{literal(name)}]"
        if forms.fields_of(value) and value.errors:
            yield from equal("state", f"list({code}.errors)", list(value.errors), scope, effect="rejects the form")
        elif name in scope.target.texts and not forms.fields_of(value):
            yield from _of_value(code, value, scope, _DEEPEST - 1)


def _text_of(response: Any) -> tuple[str, str]:
    if type(response).__module__.startswith(("django", "rest_framework")):
        return f"{RESULT}.content.decode()", response.content.decode()
    if hasattr(response, "text"):
        return f"{RESULT}.text", response.text
    return f"{RESULT}.get_data(as_text=True)", response.get_data(as_text=True)


def of_text(code: str, text: str, scope: Scope) -> Iterator[Observation]:
    yield from equal("whole", code, text, scope)
    yield from _fragments(code, text, text.splitlines())


def _fragments(code: str, text: str, pieces: list[str]) -> Iterator[Observation]:
    for piece in dict.fromkeys(piece.strip() for piece in pieces):
        if len(piece) > _LONGEST_TEXT or not is_portable(piece):
            piece = piece[:_LONGEST_TEXT].partition(" /")[0].rpartition(" ")[0]
        expected = literal(piece)
        if len(piece) >= _SHORTEST_TEXT and expected and piece in text:
            yield Observation("part", code, "has", expected)


class _PageText(HTMLParser):
    """What a reader sees, the headings first."""

    def __init__(self) -> None:
        super().__init__()
        self.headings: list[str] = []
        self.others: list[str] = []
        self._tag = ""

    @classmethod
    def of(cls, page: str) -> list[str]:
        parser = cls()
        parser.feed(page)
        return parser.headings + parser.others

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._tag = tag

    def handle_data(self, data: str) -> None:
        if self._tag not in ("script", "style"):
            (self.headings if self._tag in ("h1", "h2", "h3") else self.others).extend(data.splitlines())
