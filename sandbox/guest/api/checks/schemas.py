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
    return [*named, *["null"] * (True in (schema.get("nullable"), schema.get("x-nullable")))]


def is_number(value: Any) -> bool:
    return type_of(value) in ("integer", "number")


def faults(document: Document, schema: Any, value: Any, at: str, above: tuple[Any, ...] = ()) -> Iterator[Fault]:
    """`above` has the references already followed for this value: a parent and its kinds may name each other."""
    node = document.resolved(schema)
    if table(schema).get("$ref") in above or (value is None and True in (node.get("nullable"), node.get("x-nullable"))):
        return
    above = (*above, table(schema).get("$ref", ""))
    kind, allowed = type_of(value), types_of(node)
    if allowed and kind not in allowed and not (kind == "integer" and "number" in allowed):
        yield Fault(at, "type", f"is {_shown(value)}, and not of type {' or '.join(allowed)}", value, node)
        return
    for keyword, problem in _own_faults(node, value):
        yield Fault(at, keyword, problem, value, node)
    for part in items(node.get("allOf")):
        yield from faults(document, part, value, at, above)
    for choices in filter(None, (items(node.get("anyOf")), items(node.get("oneOf")))):
        tried = [list(faults(document, part, value, at, above)) for part in choices]
        yield from min(tried, key=lambda found: (any(x.at == at and x.keyword == "type" for x in found), len(found)))
    if is_table(value):
        yield from _of_object(document, node, value, at)
    for item in items(value)[len(items(node.get("prefixItems"))) :]:
        yield from faults(document, node.get("items"), item, f"{at}[]")


def _of_object(document: Document, node: dict[str, Any], value: Any, at: str) -> Iterator[Fault]:
    properties, others = table(node.get("properties")), node.get("additionalProperties")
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
                yield keyword, f"is {value}, and the {'exclusive ' * strict}{keyword} is {limit}"
        step = node.get("multipleOf")
        if isinstance(step, int) and isinstance(value, int) and step > 0 and value % step:
            yield "multipleOf", f"is {value}, and not a multiple of {step}"
    if isinstance(value, str) or is_list(value):
        size, unit = ("Length", "characters") if isinstance(value, str) else ("Items", "items")
        length = len(value if isinstance(value, str) else items(value))
        if is_number(least := node.get(f"min{size}")) and length < node[f"min{size}"]:
            yield f"min{size}", f"has {length} {unit}, and the least is {least}"
        if is_number(most := node.get(f"max{size}")) and length > node[f"max{size}"]:
            yield f"max{size}", f"has {length} {unit}, and the most is {most}"
    if isinstance(value, str):
        if isinstance(pattern := node.get("pattern"), str) and not matches(pattern, value):
            yield "pattern", f"is {_shown(value)}, which does not match {pattern}"
        if not re.match(_FORMATS.get(str(node.get("format")), ""), value):
            yield "format", f"is {_shown(value)}, and not a {node['format']}"


def bounds(node: dict[str, Any]) -> dict[str, tuple[Any, bool]]:
    """The minimum and the maximum, and whether each is exclusive."""
    found: dict[str, tuple[Any, bool]] = {}
    for keyword in ("minimum", "maximum"):
        exclusive = node.get(f"exclusive{keyword.title()}")
        if is_number(exclusive):
            found[keyword] = (exclusive, True)
        elif is_number(node.get(keyword)):
            found[keyword] = (node[keyword], exclusive is True)
    return {keyword: (int(x) if type_of(x) == "integer" else x, strict) for keyword, (x, strict) in found.items()}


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
    parts = [flat(document, x, depth + 1) for x in (*items(node.get("allOf")), *choices[:1])] if depth < 8 else []
    for part in (*parts, {key: value for key, value in node.items() if key not in ("allOf", "anyOf", "oneOf")}):
        properties = {**table(merged.get("properties")), **table(part.get("properties"))}
        required = [*items(merged.get("required")), *items(part.get("required"))]
        merged = {**merged, **part, **({"properties": properties, "required": required} if properties else {})}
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
