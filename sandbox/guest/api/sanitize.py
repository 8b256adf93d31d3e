"""The copy of the document that Schemathesis gets: with no address to fetch, and with common slips mended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .checks.calls import PATH_PARAMETER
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
        own["parameters"] = _parameters(listed, operation, examples.get(operation.label, {}), "swagger" in raw)
        own.setdefault("responses", {"default": {"description": ""}})
        paths.setdefault(operation.documented_path, {})[operation.method.lower()] = own
    for path, by_method in paths.items():
        paths[path] = {method: by_method[method] for method in METHODS if method in by_method}
    if "swagger" in raw:
        return {**raw, "swagger": "2.0", "paths": paths}
    three_part_version = f"{raw['openapi']}.0.0"[:5]
    return {**raw, "openapi": three_part_version, "paths": paths}


def _parameters(
    listed: Sequence[dict[str, Any]], operation: Operation, examples: Mapping[str, Any], swagger: bool
) -> list[dict[str, Any]]:
    """Each with a type, and with just those path parameters that the path has."""
    by_name = {(x["in"], x["name"]): dict(x) for x in listed}
    in_path: list[str] = PATH_PARAMETER.findall(operation.documented_path)
    for name in in_path:
        by_name.setdefault(("path", name), {"in": "path", "name": name})["required"] = True
    text: dict[str, Any] = {"type": "string"} if swagger else {"schema": {"type": "string"}}
    example_key = "x-example" if swagger else "example"
    parameters: list[dict[str, Any]] = []
    for (place, name), parameter in by_name.items():
        if place == "path" and name not in in_path:
            continue
        if not {"type", "schema", "content"} & parameter.keys():
            parameter.update(text)
        at = f"{place}.{name}"
        if at in examples:
            parameter[example_key] = examples[at]
        parameters.append(parameter)
    return parameters


def without_addresses(node: Any) -> Any:
    if is_list(node):
        return [without_addresses(part) for part in node]
    if not is_table(node):
        return node
    kept: dict[str, Any] = {}
    for key, value in table(node).items():
        if not isinstance(value, str):
            kept[key] = without_addresses(value)
            continue
        remote = key in ("$ref", "operationRef") and not value.startswith("#")
        if remote or key in _ADDRESSES:
            continue
        kept[key] = _TYPES.get(value, value) if key == "type" else value
    return kept
