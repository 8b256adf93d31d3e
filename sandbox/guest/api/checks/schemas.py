"""Checks a value against a schema. It errs toward allowing: a keyword that it does not know objects to nothing.

A library would do more, but these tests must run wherever the app and pytest do.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .document import Document, is_list, is_table, items, table

_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
# Only what no reader of the format would take: a missing time zone, say, is let through.
_FORMATS = {"date": r"\d{4}-\d\d-\d\d$", "date-time": r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d", "uuid": r"[\da-fA-F-]{32,36}$"}


@dataclass(frozen=True)
class Fault:
    at: str  # as in "query.limit", "json.tags[]" or "answer.items[].price"
    keyword: str
    problem: str
    value: Any = field(default=None, compare=False)
    schema: dict[str, Any] = field(default_factory=lambda: {}, compare=False)

    def __repr__(self) -> str:
        return f"{self.at} {self.problem}"


def type_of(value: Any) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    names = {"NoneType": "null", "bool": "boolean", "int": "integer", "str": "string", "list": "array"}
    return names.get(type(value).__name__, "object")


def types_of(schema: dict[str, Any]) -> list[str]:
    """Empty if any will do."""
    named = items(schema.get("type")) or [schema.get("type")]
    if not all(name in _TYPES for name in named):
        return []
    if _is_nullable(schema):
        return [*named, "null"]
    return list(named)


def _is_nullable(schema: dict[str, Any]) -> bool:
    return True in (schema.get("nullable"), schema.get("x-nullable"))


def is_number(value: Any) -> bool:
    return type_of(value) in ("integer", "number")


def faults(document: Document, schema: Any, value: Any, at: str, above: tuple[Any, ...] = ()) -> Iterator[Fault]:
    """`above` has the references already followed for this value: a parent and its kinds may name each other."""
    node = document.resolved(schema)
    if table(schema).get("$ref") in above or (value is None and _is_nullable(node)):
        return
    above = (*above, table(schema).get("$ref", ""))
    kind = type_of(value)
    allowed = types_of(node)
    if allowed and kind not in allowed and not (kind == "integer" and "number" in allowed):
        yield Fault(at, "type", f"is {_shown(value)}, and not of type {' or '.join(allowed)}", value, node)
        return
    for keyword, problem in _own_faults(node, value):
        yield Fault(at, keyword, problem, value, node)
    for part in items(node.get("allOf")):
        yield from faults(document, part, value, at, above)
    for choices in filter(None, (items(node.get("anyOf")), items(node.get("oneOf")))):
        tried = [list(faults(document, part, value, at, above)) for part in choices]
        yield from min(tried, key=lambda found: _distance(found, at))
    if is_table(value):
        yield from _of_object(document, node, value, at)
    for item in items(value)[len(items(node.get("prefixItems"))) :]:
        yield from faults(document, node.get("items"), item, f"{at}[]")


def _distance(found: list[Fault], at: str) -> tuple[bool, int]:
    """How far a value is from one of a schema's choices. The wrong type is furthest."""
    wrong_type = any(fault.at == at and fault.keyword == "type" for fault in found)
    return wrong_type, len(found)


def _of_object(document: Document, node: dict[str, Any], value: Any, at: str) -> Iterator[Fault]:
    properties = table(node.get("properties"))
    others = node.get("additionalProperties")
    one_way = "writeOnly" if at.startswith("answer") else "readOnly"
    for name in items(node.get("required")):
        if str(name) not in value:
            about = flat(document, table(flat(document, node).get("properties")).get(str(name)))
            if not about.get(one_way):
                yield Fault(f"{at}.{name}", "required", "is missing", None, about)
    for name, part in table(value).items():
        if name in properties:
            yield from faults(document, properties[name], part, f"{at}.{name}")
        elif "patternProperties" in node:
            continue
        elif others is False:
            yield Fault(f"{at}.{name}", "additionalProperties", "is not a documented field", part)
        elif others:
            yield from faults(document, others, part, f"{at}.*")


def _own_faults(node: dict[str, Any], value: Any) -> Iterator[tuple[str, str]]:
    choices = [node["const"]] if "const" in node else items(node.get("enum"))
    if choices and value not in choices and not (value is None and "null" in types_of(node)):
        yield "enum", f"is {_shown(value)}, and not one of {_shown(choices)}"
    if is_number(value):
        for keyword, (limit, strict) in bounds(node).items():
            beyond = value < limit if keyword == "minimum" else value > limit
            if beyond or (strict and value == limit):
                name = f"exclusive {keyword}" if strict else keyword
                yield keyword, f"is {value}, and the {name} is {limit}"
        step = node.get("multipleOf")
        if isinstance(step, int) and isinstance(value, int) and step > 0 and value % step:
            yield "multipleOf", f"is {value}, and not a multiple of {step}"
    if is_list(value):
        yield from _size_faults(node, len(items(value)), "Items", "items")
    if isinstance(value, str):
        yield from _size_faults(node, len(value), "Length", "characters")
        if isinstance(pattern := node.get("pattern"), str) and not matches(pattern, value):
            yield "pattern", f"is {_shown(value)}, which does not match {pattern}"
        if not re.match(_FORMATS.get(str(node.get("format")), ""), value):
            yield "format", f"is {_shown(value)}, and not a {node['format']}"


def _size_faults(node: dict[str, Any], length: int, ending: str, unit: str) -> Iterator[tuple[str, str]]:
    least: Any = node.get(f"min{ending}")
    most: Any = node.get(f"max{ending}")
    if is_number(least) and length < least:
        yield f"min{ending}", f"has {length} {unit}, and the least is {least}"
    if is_number(most) and length > most:
        yield f"max{ending}", f"has {length} {unit}, and the most is {most}"


def bounds(node: dict[str, Any]) -> dict[str, tuple[Any, bool]]:
    """The minimum and the maximum, and whether each is exclusive."""
    found: dict[str, tuple[Any, bool]] = {}
    for keyword in ("minimum", "maximum"):
        exclusive: Any = node.get(f"exclusive{keyword.title()}")
        if is_number(exclusive):
            limit, strict = exclusive, True
        elif is_number(node.get(keyword)):
            limit, strict = node[keyword], exclusive is True
        else:
            continue
        found[keyword] = (int(limit) if type_of(limit) == "integer" else limit, strict)
    return found


def matches(pattern: str, text: str) -> bool:
    try:
        return any(re.search(pattern, text, flags) for flags in (re.ASCII, 0))
    except (re.error, ValueError):  # a dialect that Python does not read
        return True


def flat(document: Document, schema: Any, depth: int = 0) -> dict[str, Any]:
    """The schema with `allOf` merged in, and the first of any choices that is not null."""
    node = document.resolved(schema)
    choices = [x for x in (*items(node.get("anyOf")), *items(node.get("oneOf"))) if table(x).get("type") != "null"]
    merged: dict[str, Any] = {}
    parts: list[dict[str, Any]] = []
    if depth < 8:
        parts = [flat(document, x, depth + 1) for x in (*items(node.get("allOf")), *choices[:1])]
    parts.append({key: value for key, value in node.items() if key not in ("allOf", "anyOf", "oneOf")})
    for part in parts:
        properties = {**table(merged.get("properties")), **table(part.get("properties"))}
        required = [*items(merged.get("required")), *items(part.get("required"))]
        merged.update(part)
        if properties:
            merged.update(properties=properties, required=required)
    return merged


def leaves(value: Any, at: str) -> Iterator[tuple[str, Any]]:
    """The value and all that is in it, each with its place."""
    yield at, value
    for name, part in table(value).items():
        yield from leaves(part, f"{at}.{name}")
    for part in items(value):
        yield from leaves(part, f"{at}[]")


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else text[:57] + "..."
