"""Plain values that a document allows, and the places in a call where values go."""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .checks.calls import PATH_PARAMETER, Call
from .checks.document import Document, is_table, items, table
from .checks.operations import FORM, MULTIPART, Operation, is_json
from .checks.schemas import bounds, flat, is_number, leaves, matches, types_of
from .scripts import SAMPLE

ABSENT: Any = object()
_MAX_DEPTH = 4
_LONGEST = 100_000
_ID_NAME = re.compile(r"(^|[_-])(id|pk|uuid|slug|key)s?$|[a-z](Id|ID)s?$|^ID$")
_KEY_OR_BRACKETS = re.compile(r"\[\]|(?:(?!\[\])[^.])+")
_TEXTS = {
    r"e-?mail": f"{SAMPLE}@example.com",
    r"date.?time|timestamp|_at$": "2030-01-15T12:00:00Z",
    r"(^|_)date$|(^|_)day$": "2030-01-15",
    r"^time$": "12:00:00",
    r"uuid": "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b",
    r"(^|_)ur[il]$": f"https://example.invalid/{SAMPLE}",
    r"password": f"{SAMPLE}-Pass-12",
    r"^byte$": "c2FtcGxl",
}


def fields(document: Document, operation: Operation) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each place of a request, with its schema."""
    for each in operation.parameters:
        yield from within(document, each.schema, f"{each.place}.{each.name}")
    if media := body_type(operation):
        yield from within(document, operation.bodies[media], "json" if is_json(media) else "form")


def within(document: Document, schema: Any, at: str, depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    node = flat(document, schema)
    if node.get("writeOnly" if at.startswith("answer") else "readOnly"):
        return
    yield at, node
    if depth < _MAX_DEPTH:
        for name, part in table(node.get("properties")).items():
            yield from within(document, part, f"{at}.{name}", depth + 1)
        if is_table(node.get("items")):
            yield from within(document, node["items"], f"{at}[]", depth + 1)


def body_type(operation: Operation) -> str | None:
    for media in operation.bodies:
        if is_json(media):
            return media
    for media in (FORM, MULTIPART):
        if media in operation.bodies:
            return media
    return None


def name_of(at: str) -> str:
    return at.replace("[]", "").rpartition(".")[2]


def is_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


class Examples:
    """`given` are values by place. `documented` prefers the document's own examples, and `full` fills every field."""

    def __init__(self, document: Document, given: Mapping[str, Any], *, documented: bool, full: bool) -> None:
        self._document = document
        self._given = given
        self._documented = documented
        self._full = full

    def call(self, operation: Operation) -> Call:
        parts: dict[str, Any] = {}
        for each in operation.parameters:
            at = f"{each.place}.{each.name}"
            if (each.required and each.name.lower() != "authorization") or at in self._given:
                parts.setdefault(each.place, {})[each.name] = self.value(each.schema, at)
        media = body_type(operation)
        if media and is_json(media):
            parts["json"] = self.value(operation.bodies[media], "json")
        elif media:
            form = table(self.value(operation.bodies[media], "form"))
            parts["form"] = {name: value for name, value in form.items() if not is_table(value)}
            if media == MULTIPART:
                parts["files"] = {name: value for name, value in form.items() if "content" in table(value)}
        elif operation.needs_body:
            parts.update(data=SAMPLE.encode(), headers={"Content-Type": next(iter(operation.bodies), "text/plain")})
        return Call(operation.label, **parts)

    def value(self, schema: Any, at: str, depth: int = 0) -> Any:
        node = flat(self._document, schema)
        name = name_of(at)
        kind = _type_for(node, at)
        if at in self._given:
            return self._given[at]
        upload = node.get("type") == "file" or node.get("format") == "binary" or "contentMediaType" in node
        if upload and at.startswith("form."):
            return {"name": f"{SAMPLE}.txt", "content": SAMPLE}
        shown = [node[x] for x in ("example", "x-example") if x in node] + items(node.get("examples"))
        if shown and (self._documented or "pattern" in node):
            return copy.deepcopy(shown[0])
        choices = [node["const"]] if "const" in node else items(node.get("enum"))
        if choices:
            return "private" if "private" in choices else choices[0]
        if kind == "object":
            return self._object(node, at, depth)
        if kind == "array":
            if depth > _MAX_DEPTH:
                return []
            least = max(size(node, "minItems", 0), 1)
            count = min(least, size(node, "maxItems", 1000))
            return [self.value(node.get("items"), f"{at}[]", depth + 1) for _ in range(count)]
        if kind == "boolean":
            return re.search("private|hidden|secret", name.lower()) is not None
        if kind in ("integer", "number"):
            return _number(node, kind)
        return _text(node, name)

    def _object(self, node: dict[str, Any], at: str, depth: int) -> dict[str, Any]:
        required = items(node.get("required"))
        schemas: dict[str, Any] = {str(key): None for key in required}
        for key, schema in table(node.get("properties")).items():
            schemas[key] = flat(self._document, schema)
        if depth > _MAX_DEPTH:
            return {}
        values: dict[str, Any] = {}
        for key, schema in schemas.items():
            if table(schema).get("readOnly"):
                continue
            place = f"{at}.{key}"
            if key in required or place in self._given or (self._full and depth < 2 and not is_id(key)):
                values[key] = self.value(schema, place, depth + 1)
        return values


def _type_for(node: dict[str, Any], at: str) -> str:
    allowed = types_of(node)
    if allowed:
        return allowed[0]
    if "properties" in node or at in ("json", "form"):
        return "object"
    return "string"


def size(node: dict[str, Any], keyword: str, otherwise: int) -> int:
    return min(int(node[keyword]), _LONGEST) if is_number(node.get(keyword)) else otherwise


def _number(node: dict[str, Any], kind: str) -> Any:
    limits = bounds(node)
    low, low_excluded = limits.get("minimum", (-1e18, False))
    high, high_excluded = limits.get("maximum", (1e18, False))
    least = math.floor(low) + 1 if low_excluded else math.ceil(low)
    most = math.ceil(high) - 1 if high_excluded else math.floor(high)
    if least > most and kind == "number":
        return (low + high) / 2
    usual = next((node[x] for x in ("default", "multipleOf") if is_number(node.get(x))), 1)
    return min(max(usual, least), most)


def _text_by_hint(node: dict[str, Any], name: str) -> str:
    snake_case = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    for hint in (str(node.get("format", "")), snake_case):
        for pattern, text in _TEXTS.items():
            if re.search(pattern, hint):
                return text
    return SAMPLE


def _text(node: dict[str, Any], name: str) -> str:
    padded = _text_by_hint(node, name).ljust(size(node, "minLength", 0), "a")
    text = padded[: size(node, "maxLength", _LONGEST)]
    pattern = node.get("pattern")
    if not isinstance(pattern, str) or matches(pattern, text):
        return text
    try:
        from hypothesis import find, settings
        from hypothesis.strategies import from_regex

        options = settings(database=None, derandomize=True, max_examples=50)
        return find(from_regex(pattern), lambda found: len(found) >= size(node, "minLength", 1), settings=options)
    except Exception:  # nothing fits; the app will refuse the call, and that is reported
        return text


def filled(call: Call, text: str) -> Call:
    """With this text wherever any will do."""
    for at, value in (*leaves(call.json, "json"), *leaves(call.form, "form")):
        if value == SAMPLE:
            call = with_value(call, at, text)
    return call


def in_order(call: Call) -> list[Any]:
    return [call.path.get(name) for name in PATH_PARAMETER.findall(call.template)]


def value_at(call: Call, at: str) -> Any:
    node: Any = vars(call)
    for key in _keys(at):
        if key not in table(node) and not (key == 0 and items(node)):
            return ABSENT
        node = node[key]
    return node


def with_value(call: Call, at: str, value: Any) -> Call:
    """A copy with this value, or without it if it is ABSENT. In a list, the first item stands for all."""
    part, *keys = _keys(at)
    return replace(call, **{part: _put(getattr(call, part), keys, value)})


def _put(node: Any, keys: list[Any], value: Any) -> Any:
    if not keys:
        return value
    if keys[0] == 0:
        old = items(node)
        first = _put(old[0] if old else None, keys[1:], value)
        if first is ABSENT:
            return old[1:]
        return [first, *old[1:]]
    changed = {**table(node), keys[0]: _put(table(node).get(keys[0]), keys[1:], value)}
    return {key: part for key, part in changed.items() if part is not ABSENT}


def _keys(at: str) -> list[Any]:
    part, _, rest = at.partition(".")
    if part == "form" and rest:
        return [part, rest]
    if part in ("path", "query", "headers", "cookies"):
        if rest.endswith("[]"):
            return [part, rest[:-2], 0]
        return [part, rest]
    keys: list[Any] = []
    for key in _KEY_OR_BRACKETS.findall(at):
        keys.append(0 if key == "[]" else key)
    return keys
