"""Compares an answer with the OpenAPI document as it is now, so that mending either one turns a test green."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from .calls import NO_BODY, Answer, Call, as_text, media_type
from .document import Document, is_list, is_table, items, load, table
from .operations import FORM, MULTIPART, Operation, Reply, is_json, operations
from .schemas import Fault, faults, flat, leaves, type_of, types_of

# Frameworks and proxies send these by themselves, and OpenAPI does not ask that they be listed.
_ROUTINE = (400, 401, 403, 404, 405, 406, 408, 411, 413, 414, 415, 416, 422, 429, 431)
_FORGIVING = re.compile(r"clamp|capped|truncat|ignored|falls? back|treated as|trimmed to|cut (?:off|to)", re.IGNORECASE)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?")
_PLAIN_SEGMENT = re.compile(r"[A-Za-z0-9][\w.,-]{0,99}", re.ASCII)


class Contract:
    def __init__(self, app: Any, document: Document | None = None) -> None:
        self.document = document or load(app)
        found = (*operations(self.document, prefixed=False), *operations(self.document))
        self._operations = {_unnamed(each.label): each for each in found}
        self._stated: dict[tuple[str, str], dict[str, Any]] = {}

    def operation(self, label: str) -> Operation | None:
        return self._operations.get(_unnamed(label))

    def stated(self, sentence: str, operation: str, at: str, **limits: Any) -> None:
        """Add limits that the document gives only in words, for as long as it has those words."""
        texts = (value for _, value in leaves(self.document.raw, "") if isinstance(value, str))
        if any(" ".join(sentence.split()) in " ".join(text.split()) for text in texts):
            self._stated.setdefault((operation, at), {}).update(limits)

    def needs_sign_in(self, operation: str) -> bool:
        found = self.operation(operation)
        return found is not None and found.needs_sign_in

    def status_faults(self, answer: Answer) -> list[Fault]:
        operation = self.operation(answer.call.operation)
        status = answer.status
        if operation is None or not operation.replies:
            return []
        if status >= 500:
            listed = str(status) in operation.replies or (status != 500 and operation.reply(status) is not None)
        elif status >= 400:
            listed = status in _ROUTINE or not any(name.startswith("4") for name in operation.replies)
        else:
            listed = status >= 300 or not self._reached(answer)
        if listed or (status < 500 and operation.reply(status)):
            return []
        return [Fault("status", "status", f"is {status}, and the document lists {', '.join(operation.replies)}")]

    def header_faults(self, answer: Answer) -> list[Fault]:
        reply = self._reply(answer)
        if reply is None:
            return []
        found = [Fault(name, "required", "is missing") for name in reply.headers if answer.headers.get(name) is None]
        # An empty schema is what generators write when they know nothing about the answer.
        says = any(schema != {} for schema in reply.content.values())
        if says and answer.body and _media(reply, answer.media_type) is None:
            problem = f"is {answer.media_type or 'missing'}, and the document lists {', '.join(reply.content)}"
            found.append(Fault("Content-Type", "media", problem))
        return found

    def body_faults(self, answer: Answer, at: str | None = None) -> list[Fault]:
        reply = self._reply(answer)
        media = _media(reply, answer.media_type) if reply else None
        if reply is None or media is None or not reply.content[media] or not is_json(answer.media_type):
            return []
        if answer.status in (204, 205, 206, 304) or answer.headers.get("Content-Encoding"):
            return []
        try:
            value = answer.json()
        except (ValueError, RecursionError):
            return [Fault("answer", "json", "is not JSON")]
        found = list(faults(self.document, reply.content[media], value, "answer"))
        if answer.ok:
            found += self._stated_faults(answer.call, "answer", value)
        return [fault for fault in dict.fromkeys(found) if at in (None, fault.at)]

    def wrongly_accepted(self, answer: Answer, at: str | None = None) -> list[Fault]:
        """What the document plainly forbids in a request that succeeded."""
        operation = self.operation(answer.call.operation)
        if operation is None or not answer.ok or not self._reached(answer) or _FORGIVING.search(operation.prose):
            return []
        return [x for x in self.request_faults(answer.call) if at in (None, x.at) and self._is_plain(x, answer.call)]

    def wrongly_refused(self, answer: Answer) -> bool:
        known = self.operation(answer.call.operation) is not None
        return known and answer.status in (400, 422) and not self.request_faults(answer.call)

    def request_faults(self, call: Call) -> list[Fault]:
        operation = self.operation(call.operation)
        if operation is None:
            return []
        found: list[Fault] = []
        for each in operation.parameters:
            at = f"{each.place}.{each.name}"
            sent = getattr(call, each.place)
            names = [x for x in sent if x == each.name or (each.place == "headers" and x.lower() == each.name.lower())]
            schema = flat(self.document, each.schema)
            if "object" in types_of(schema):
                continue  # spread over the query in too many ways
            if names:
                value = self._typed(sent[names[0]], schema, each.separator)
                readings = (value, as_text(sent[names[0]]))  # a choice of types may allow either
                tried = [list(faults(self.document, each.schema, reading, at)) for reading in readings]
                if all(tried):
                    found += tried[0]
                found += self._stated_faults(call, at, value)
            elif each.required and each.place in ("path", "query"):  # signing in may supply the others
                found.append(Fault(at, "required", "is missing", None, schema))
        return [*found, *self._body_faults(operation, call)]

    def _body_faults(self, operation: Operation, call: Call) -> Iterator[Fault]:
        stated = _content_type(call)
        if call.json is not NO_BODY:
            at = "json"
            media = stated or next(filter(is_json, operation.bodies), "")
            value = call.json
        elif call.form is not None or call.files is not None:
            at = "form"
            media = FORM if call.files is None else MULTIPART
            value = self._typed_form(call, operation.bodies.get(media))
        else:
            if call.data:
                unread = is_json(stated) or stated in (FORM, MULTIPART) or stated not in operation.bodies
            else:
                unread = operation.needs_body
            if unread:
                yield Fault("body", "unread", "is missing, or cannot be read")
            return
        if media in operation.bodies:
            yield from faults(self.document, operation.bodies[media], value, at)
            yield from self._stated_faults(call, at, value)
        else:
            yield Fault("body", "unread", "is not of a documented type")

    def _typed_form(self, call: Call, schema: Any) -> dict[str, Any]:
        fields = table(flat(self.document, schema).get("properties"))
        form: dict[str, Any] = {}
        for name, sent in table(call.form).items():
            form[name] = self._typed(sent, flat(self.document, fields.get(name)), "")
        for name, file in table(call.files).items():
            form[name] = file["content"]
        return form

    def _typed(self, sent: Any, schema: dict[str, Any], separator: str) -> Any:
        """What text in an address or a form stands for."""
        allowed = types_of(schema)
        if "array" in allowed:
            several: list[Any] = sent if is_list(sent) else [sent]
            parts: list[str] = []
            for text in map(as_text, several):
                parts += text.split(separator) if separator else [text]
            return [self._typed(part, flat(self.document, schema.get("items")), "") for part in parts]
        if is_list(sent):
            return sent
        text = as_text(sent)
        if "boolean" in allowed and text.lower() in ("true", "false"):
            return text.lower() == "true"
        numeric = {"integer", "number"} & set(allowed) or not (allowed or text in items(schema.get("enum")))
        if numeric and _NUMBER.fullmatch(text):
            return json.loads(text)
        return text

    def _stated_faults(self, call: Call, at: str, value: Any) -> list[Fault]:
        found: list[Fault] = []
        for place, part in leaves(value, at):
            limits = self._stated.get((call.operation, place))
            if limits and part is not None:
                found += faults(self.document, limits, part, place)
        return found

    def _is_plain(self, fault: Fault, call: Call) -> bool:
        """Converting, trimming, defaulting and passing over what is unknown are the app's own business."""
        value = fault.value
        if _FORGIVING.search(str(fault.schema.get("description", ""))) or fault.schema.get("readOnly"):
            return False
        if fault.keyword == "required":
            partial = call.method == "PATCH" and fault.at.startswith("json")
            return bool(fault.schema) and "default" not in fault.schema and not partial
        if fault.keyword in ("unread", "additionalProperties", "format") or value is None:
            return False
        if fault.keyword == "type":
            scalar = not {"array", "object", "boolean"} & set(types_of(fault.schema))
            word = isinstance(value, str) and re.search("[g-z]{2}", value) and not re.search("inf|nan", value.lower())
            unconvertible = bool(value and (is_list(value) or is_table(value) or word))
            return fault.at.startswith("json") and scalar and unconvertible
        if isinstance(value, str) and (value or not fault.at.startswith("json") or fault.keyword != "minLength"):
            readings = (value.strip(), value.strip().lower(), value.strip().upper())
            return bool(value.strip()) and all(list(faults(self.document, fault.schema, x, "")) for x in readings)
        return type_of(value) != "boolean" and (fault.keyword != "enum" or type_of(value) in types_of(fault.schema))

    def _reached(self, answer: Answer) -> bool:
        """Whether this operation gave the answer, and not the router or another operation."""
        call = answer.call
        if not all(_PLAIN_SEGMENT.fullmatch(as_text(value)) for value in call.path.values()):
            return False
        return not call.path or f"{call.method} {call.address}" not in self._operations

    def _reply(self, answer: Answer) -> Reply | None:
        """What the document promises of this answer. A framework's own refusals are not held to it."""
        operation = self.operation(answer.call.operation)
        if operation is None or answer.status >= 500 or not self._reached(answer):
            return None
        if not answer.ok:
            found = self.request_faults(answer.call)
            if answer.status < 400 or any(x.keyword == "unread" or x.at.startswith(("path", "head")) for x in found):
                return None
            if answer.status in _ROUTINE and str(answer.status) not in operation.replies:
                return None
        elif not (operation.replies.keys() & {str(answer.status), "2XX"}) and len(operation.replies) > 1:
            return None  # `default` is then for errors
        return operation.reply(answer.status)


def _content_type(call: Call) -> str:
    for name, value in call.headers.items():
        if name.lower() == "content-type":
            return media_type(as_text(value))
    return ""


def _media(reply: Reply, received: str) -> str | None:
    if received in reply.content:
        return received
    return next((pattern for pattern in reply.content if fnmatchcase(received, pattern)), None)


def _unnamed(label: str) -> str:
    return re.sub(r"\{[^{}]*\}", "{}", label)
