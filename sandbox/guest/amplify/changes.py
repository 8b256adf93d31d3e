"""What an action changes, besides what it returns: rows, the test's objects, mail, messages, mocks and files."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import io
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Iterator

from ..unit.assertions import attributes, literal
from . import orm
from .observations import Observation, equal, of_text
from .request import RESULT
from .scope import Scope

_MOST_FILES = 200
_UNSET = {"None", "''"}


class Before:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._tables = scope.tables()
        self._keys = {code: orm.key_of(row) for code, row in scope.where(orm.key_of)}
        self._attributes = {code: attributes(thing) for code, thing in scope.where(scope.is_subject)}
        self._calls = {code: mock.call_count for code, mock in scope.where(_is_mock)}
        self._written = {code: text.getvalue() for code, text in scope.where(lambda t: isinstance(t, io.StringIO))}
        self._files = {code: _files(path) for code, path in scope.where(lambda thing: isinstance(thing, Path))}
        self._mails = len(_outbox())
        self._flashes = {code: _flashes(client) for code, client in scope.where(_is_flask_client)}

    def changes(self, result: Any, given: list[Any]) -> Iterator[Observation]:
        """`given` are the program's literals."""
        yield from self._messages(result)
        yield from self._flashed(result)
        yield from self._rows(given)
        scope = self._scope
        for code, before in self._attributes.items():
            for name, now in attributes(scope.things[code]).items():
                is_deleted = name in ("id", "pk")  # which the rows show better
                if name in before and now != before[name] and not is_deleted:
                    yield from self._field(code, name, getattr(scope.things[code], name), "")
        if len(_outbox()) != self._mails:
            outbox = '__("django.core:mail").outbox'
            yield Observation("state", f"len({outbox})", "==", str(len(_outbox())), effect="sends mail")
            yield from equal("state", f"{outbox}[-1].subject", _outbox()[-1].subject, scope)
        for code, count in self._calls.items():
            if scope.things[code].call_count != count:
                yield Observation("state", f"{code}.call_count", "==", str(scope.things[code].call_count))
        for code, text in self._written.items():
            if scope.things[code].getvalue() != text:
                yield from of_text(f"{code}.getvalue()", scope.things[code].getvalue(), scope)
        for code, files in self._files.items():
            for name in sorted(files ^ _files(scope.things[code])):
                yield Observation("state", f"({code} / {literal(name)}).exists()", "is", str(name not in files))

    def _messages(self, response: Any) -> Iterator[Observation]:
        """Those that a redirect leaves for the next page."""
        with suppress(Exception):
            waiting = [str(message) for message in response.wsgi_request._messages._queued_messages]
            shown = f'__("django.contrib.messages:get_messages")({RESULT}.wsgi_request)'
            if waiting and "Location" in response.headers:
                yield from equal("state", "str(messages[-1])", waiting[-1], self._scope, f"messages = list({shown})")

    def _flashed(self, response: Any) -> Iterator[Observation]:
        for code, before in self._flashes.items() if "Location" in getattr(response, "headers", ()) else ():
            waiting = _flashes(self._scope.things[code])
            if waiting and waiting != before:
                reading = f'with {code}.session_transaction() as stored:\n    _, message = stored["_flashes"][-1]'
                said = str(waiting[-1][1])
                opening, markup, _ = said.partition("<")
                if not markup:
                    yield from equal("state", "message", said, self._scope, reading)
                elif opening and (expected := literal(opening)):
                    yield Observation("state", "message", "has", expected, reading)

    def _rows(self, given: list[Any]) -> Iterator[Observation]:
        scope = self._scope
        for kind, rows in scope.tables().items():
            before = self._tables.get(kind)
            query = scope.query(kind)
            if before is None or before == rows or not query:
                continue
            new = [row for key, row in rows.items() if key not in before]
            told = {
                name: value
                for row in new[:1]
                for name, value in row.items()
                if isinstance(value, str) and value and value in given
            }
            if told:
                yield self._exists(kind, query, dict(list(told.items())[:2]), f"creates {kind.__name__}")
            elif len(rows) != len(before):
                verb = "creates" if len(rows) > len(before) else "deletes"
                yield Observation("state", f"{query}.count()", "==", str(len(rows)), effect=f"{verb} {kind.__name__}")
            for key in rows.keys() & before.keys():
                known = next((code for code, own in self._keys.items() if own == (kind, key)), None)
                for name, value in rows[key].items():
                    old = before[key][name]
                    if value == old or name == "last_login" or {repr(value), repr(old)} == _UNSET:
                        continue
                    if known and orm.is_django(kind):
                        yield from self._field(known, name, value, f"{known}.refresh_from_db()")
                    elif literal(value) and type(value) in (str, bool, int):
                        yield self._exists(kind, query, {name: value}, f"sets {name}")

    def _field(self, owner: str, name: str, value: Any, before: str) -> Iterator[Observation]:
        """A key is told by the row that it leads to, since another database may count differently."""
        scope = self._scope
        relation = name.removesuffix("_id")
        related = orm.related_model(type(scope.things[owner]), relation) if relation != name else None
        if related and value is not None:
            rows = scope.where(lambda thing: isinstance(thing, related) and orm.key_of(thing) and thing.pk == value)
            for code, _ in islice(rows, 1):
                yield Observation("state", f"{owner}.{relation}", "==", code, before, f"sets {relation}")
        else:
            yield from equal("state", f"{owner}.{name}", value, scope, before, f"sets {name}")

    def _exists(self, kind: type, query: str, fields: dict[str, Any], effect: str) -> Observation:
        conditions = ", ".join(f"{name}={literal(value)}" for name, value in fields.items())
        form = "{}.filter({}).exists()" if orm.is_django(kind) else "{}.filter_by({}).first()"
        return Observation("state", form.format(query, conditions), "true", "", effect=effect)


def _is_flask_client(thing: Any) -> bool:
    return hasattr(type(thing), "session_transaction")


def _flashes(client: Any) -> list[Any]:
    with suppress(Exception), client.session_transaction() as session:
        return list(session.get("_flashes", ()))
    return []


def _is_mock(thing: Any) -> bool:
    return type(thing).__module__.endswith("mock") and isinstance(thing.call_count, int)


def _outbox() -> list[Any]:
    return getattr(sys.modules.get("django.core.mail"), "outbox", [])


def _files(folder: Path) -> set[str]:
    found: set[str] = set()
    with suppress(OSError):
        for path in folder.rglob("*"):
            found.add(path.relative_to(folder).as_posix())
            if len(found) > _MOST_FILES:
                return set()
    return found
