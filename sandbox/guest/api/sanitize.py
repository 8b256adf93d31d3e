"""The copy of the document that Schemathesis gets: with no address to fetch, and with common slips mended."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .checks.document import Document, is_list, is_table, items, table
from .checks.operations import METHODS, Operation

_TYPES = {"int": "integer", "str": "string", "bool": "boolean", "float": "number", "dict": "object", "list": "array"}
_ADDRESSES = ("externalValue", "$id", "$schema", "$dynamicRef", "$recursiveRef", "jsonSchemaDialect")


def for_schemathesis(
    document: Document, operations: Sequence[Operation], examples: Mapping[str, Mapping[str, Any]]
) -> dict[str, Any]:
    """`examples` are values by operation and place."""
    raw = without_addresses(
        {key: x for key, x in document.raw.items() if key not in ("servers", "host", "basePath", "schemes")}
    )
    copy = Document(raw)
    paths: dict[str, Any] = {}
    for operation in operations:
        shared = copy.resolved(raw["paths"][operation.documented_path])
        own = {key: value for key, value in shared[operation.method.lower()].items() if key != "servers"}
        listed = [copy.resolved(x) for x in (*items(shared.get("parameters")), *items(own.get("parameters")))]
        by_name = {(x["in"], x["name"]): dict(x) for x in listed}
        in_path: list[str] = re.findall(r"\{([^{}]+)\}", operation.documented_path)
        text: dict[str, Any] = {"type": "string"} if "swagger" in raw else {"schema": {"type": "string"}}
        for name in in_path:
            by_name.setdefault(("path", name), {"in": "path", "name": name})["required"] = True
        for (place, name), each in by_name.items():
            each.update({} if {"type", "schema", "content"} & each.keys() else text)
            if (at := f"{place}.{name}") in examples.get(operation.label, {}):
                each["x-example" if "swagger" in raw else "example"] = examples[operation.label][at]
        own["parameters"] = [x for (place, name), x in by_name.items() if place != "path" or name in in_path]
        own.setdefault("responses", {"default": {"description": ""}})
        paths.setdefault(operation.documented_path, {})[operation.method.lower()] = own
    version = {"swagger": "2.0"} if "swagger" in raw else {"openapi": (str(raw["openapi"]) + ".0" * 2)[:5]}
    return {**raw, **version, "paths": {path: {x: own[x] for x in METHODS if x in own} for path, own in paths.items()}}


def without_addresses(node: Any) -> Any:
    if is_list(node):
        return [without_addresses(part) for part in node]
    if not is_table(node):
        return node
    kept: dict[str, Any] = {}
    for key, value in table(node).items():
        remote = isinstance(value, str) and key in ("$ref", "operationRef") and not value.startswith("#")
        if not remote and not (key in _ADDRESSES and isinstance(value, str)):
            kept[key] = (
                _TYPES.get(value, value) if key == "type" and isinstance(value, str) else without_addresses(value)
            )
    return kept
