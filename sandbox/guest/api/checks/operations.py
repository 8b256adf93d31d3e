"""The operations of a document, in one form for Swagger 2 and OpenAPI 3."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from .calls import PATH_PARAMETER, media_type
from .document import Document, InvalidDocument, is_list, is_table, items, table

METHODS = ("get", "post", "put", "patch", "delete")
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
PLACES = {"path": "path", "query": "query", "header": "headers", "cookie": "cookies"}  # as a Call names them
_SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "spaceDelimited": " ", "pipeDelimited": "|"}


@dataclass(frozen=True)
class Parameter:
    place: str
    name: str
    required: bool
    schema: dict[str, Any]
    separator: str  # between the items of a list; empty if the parameter is repeated


@dataclass(frozen=True)
class Reply:
    description: str
    content: dict[str, Any]  # a schema, or None, by media type
    headers: tuple[str, ...]  # those that are required


@dataclass(frozen=True)
class Operation:
    method: str
    path: str  # as the app serves it
    documented_path: str
    prose: str
    parameters: tuple[Parameter, ...]
    bodies: dict[str, Any]
    needs_body: bool
    replies: dict[str, Reply]
    security: list[Any] | None  # None if the document does not say

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def needs_sign_in(self) -> bool:
        return bool(self.security) and all(self.security or ())

    def reply(self, status: int) -> Reply | None:
        for key in (str(status), f"{status // 100}XX", "DEFAULT"):
            if key in self.replies:
                return self.replies[key]
        return None


def operations(document: Document, *, prefixed: bool = True) -> list[Operation]:
    """With `prefixed`, paths begin with the document's base path. Its hosts are never used."""
    found: list[Operation] = []
    for path, node in _mapping(document.raw.get("paths", {}), "paths").items():
        if path.startswith("x-"):
            continue
        if not path.startswith("/"):
            raise InvalidDocument(f"has a path that does not begin with a slash, {path}")
        shared = document.resolved(_mapping(node, path))
        for method in METHODS:
            if method not in shared:
                continue
            own = _mapping(shared[method], f"{method.upper()} {path}")
            prefix = _prefix(document.raw, {**shared, **own}) if prefixed else ""
            found.append(_operation(document, method.upper(), prefix, path, shared, own))
    return found


def is_json(media: str) -> bool:
    return media.endswith(("/json", "+json"))


def _mapping(node: Any, name: str) -> dict[str, Any]:
    if not is_table(node):
        raise InvalidDocument(f"has something other than a mapping for {name}")
    return node


def _prefix(raw: dict[str, Any], own: dict[str, Any]) -> str:
    server = table(next(iter(items(own.get("servers")) or items(raw.get("servers"))), None))
    url = str(server.get("url", raw.get("basePath", "")))
    variables = table(server.get("variables"))
    url = re.sub(r"\{(.*?)\}", lambda found: str(table(variables.get(found[1])).get("default", "")), url)
    try:
        path = urlsplit(url).path.strip("./")
    except ValueError:
        return ""
    return f"/{path}" if path else ""


def _operation(
    document: Document, method: str, prefix: str, path: str, shared: dict[str, Any], own: dict[str, Any]
) -> Operation:
    label = f"{method} {path}"
    raw = document.raw
    listed: dict[tuple[str, str], dict[str, Any]] = {}
    groups: list[Any] = [shared.get("parameters") or [], own.get("parameters") or []]
    for group in groups:
        if not is_list(group):
            raise InvalidDocument(f"has something other than a list for the parameters of {label}")
        for each in map(document.resolved, group):
            if not (isinstance(each.get("name"), str) and isinstance(each.get("in"), str)):
                raise InvalidDocument(f"has a parameter of {label} with no `name` or no `in`")
            listed[each["in"], each["name"]] = each
    in_path: list[str] = PATH_PARAMETER.findall(path)
    listed = {key: each for key, each in listed.items() if key[0] != "path" or key[1] in in_path}
    for name in in_path:
        listed.setdefault(("path", name), {"in": "path", "name": name, "type": "string"})
    body = document.resolved(own.get("requestBody"))
    bodies: dict[str, Any] = {media: schema or {} for media, schema in _content(body).items()}
    if "swagger" in raw:
        bodies, body = _swagger_bodies(listed, items(own.get("consumes", raw.get("consumes"))))
    replies = _mapping(own.get("responses", {}), f"the responses of {label}")
    prose = [each.get(key) for each in (shared, own, body) for key in ("summary", "description")]
    security = own.get("security", raw.get("security"))
    return Operation(
        method=method,
        path=prefix + path,
        documented_path=path,
        prose="\n".join(text for text in prose if isinstance(text, str)),
        parameters=tuple(_parameter(each, "swagger" in raw) for each in listed.values() if each["in"] in PLACES),
        bodies=bodies,
        needs_body=body.get("required") is True,
        replies={
            status.upper(): _reply(document, document.resolved(reply), own, status)
            for status, reply in replies.items()
            if not status.startswith("x-")
        },
        security=None if security is None else items(security),
    )


def _content(node: dict[str, Any]) -> dict[str, Any]:
    return {media_type(media): table(each).get("schema") for media, each in table(node.get("content")).items()}


def _schema(parameter: dict[str, Any]) -> dict[str, Any]:
    inline = {key: value for key, value in parameter.items() if key not in ("name", "in", "required", "content")}
    if "schema" not in parameter:
        return inline
    examples = [table(each)["value"] for each in table(parameter.get("examples")).values() if "value" in table(each)]
    said = {key: parameter[key] for key in ("description", "example") if key in parameter}
    schema: dict[str, Any] = {"examples": examples} if examples else {}
    return {**schema, **table(parameter["schema"]), **said}


def _parameter(node: dict[str, Any], swagger: bool) -> Parameter:
    if swagger:
        style = str(node.get("collectionFormat", "csv"))
        repeated = style == "multi"
    else:
        style = str(node.get("style", "form"))
        repeated = node["in"] == "query" and node.get("explode", style == "form")
    required = node["in"] == "path" or node.get("required") is True
    separator = "" if repeated else _SEPARATORS.get(style, ",")
    return Parameter(PLACES[node["in"]], node["name"], required, _schema(node), separator)


def _swagger_bodies(
    listed: dict[tuple[str, str], dict[str, Any]], consumes: list[Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    kinds = [media_type(str(each)) for each in consumes]
    for (place, _), each in listed.items():
        if place == "body":
            return dict.fromkeys(kinds or ["application/json"], table(each.get("schema"))), each
    fields = {name: each for (place, name), each in listed.items() if place == "formData"}
    if not fields:
        return {}, {}
    required = [name for name, each in fields.items() if each.get("required") is True]
    schema = {"type": "object", "properties": {name: _schema(x) for name, x in fields.items()}, "required": required}
    usual = MULTIPART if any(each.get("type") == "file" for each in fields.values()) else FORM
    forms = [kind for kind in kinds if kind in (FORM, MULTIPART)]
    return dict.fromkeys(forms or [usual], schema), {"required": bool(required)}


def _reply(document: Document, node: dict[str, Any], own: dict[str, Any], status: str) -> Reply:
    content = _content(node)
    if "swagger" in document.raw and ("schema" in node or ("produces" in own and status.startswith("2"))):
        produces = items(own.get("produces", document.raw.get("produces"))) or ["*/*"]
        content = {media_type(str(media)): node.get("schema") for media in produces}
    headers = {name: document.resolved(each) for name, each in table(node.get("headers")).items()}
    required = tuple(name for name, each in headers.items() if each.get("required") is True)
    return Reply(str(node.get("description", "")), content, required)
