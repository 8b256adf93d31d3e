"""Reads the app's OpenAPI document. Its parts come from the repo or from the app, and never from anywhere else."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

_PARTS = "x-parts"  # the other files of a document that has several
_DATA = ("example", "x-example", "value", "default", "const", "enum")
_NAMED = ("properties", "responses", "schemas", "definitions", "parameters", "headers", "paths", "$defs")
_SCHEME_OR_HOST = re.compile(r"[a-zA-Z][\w+.-]*:|[/\\]{2}")
_MOST_NODES = 2_000_000  # YAML's aliases can make a small file endless


class InvalidDocument(Exception):
    """The message finishes the sentence "The OpenAPI document ..."."""


class RemoteReference(InvalidDocument):
    pass


def table(value: Any) -> dict[str, Any]:
    return cast("dict[str, Any]", value) if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return cast("list[Any]", value) if isinstance(value, list) else []


def is_table(value: Any) -> bool:
    return isinstance(value, dict)


def is_list(value: Any) -> bool:
    return isinstance(value, list)


class Document:
    def __init__(self, raw: dict[str, Any]) -> None:
        self.raw = raw

    def at(self, reference: str) -> Any:
        node: Any = self.raw
        for part in reference.split("/")[1:]:
            key = unquote(part).replace("~1", "/").replace("~0", "~")
            if key in table(node):
                node = node[key]
            elif key.isdecimal() and int(key) < len(items(node)):
                node = node[int(key)]
            else:
                raise InvalidDocument(f"refers to {reference.replace(f'#/{_PARTS}/', '')}, which is not there")
        return node

    def resolved(self, node: Any) -> dict[str, Any]:
        found = table(node)
        seen: set[str] = set()
        while isinstance(reference := found.get("$ref"), str):
            if reference in seen:
                raise InvalidDocument(f"has a reference that leads only to itself, {reference}")
            seen.add(reference)
            siblings = {key: value for key, value in found.items() if key != "$ref"}
            found = {**table(self.at(reference)), **siblings}
        return found


def load(app: Any) -> Document:
    name: str = app.settings["openapi"]

    def read(path: str) -> Any:
        if name.startswith("/"):
            response = app.get(path, follow=True)
            if response.status in (401, 403) and app.settings["users"]:
                response = app.user(app.settings["users"][0]["name"]).get(path, follow=True)
            if response.status != 200:
                raise InvalidDocument(f"cannot be read: the app answers {response.status} for {path}")
            return parse(response.body)
        root = Path(app.root).resolve()
        file = (root / path).resolve()
        if root not in file.parents:
            raise RemoteReference(f"refers to {path}, which is outside the repo")
        if not file.is_file():
            raise InvalidDocument(f"cannot be read: the repo has no file {path}")
        return parse(file.read_bytes())

    return bundled(name, read)


def bundled(name: str, read: Any) -> Document:
    """One document, in which every reference is local and leads somewhere."""
    name = posixpath.normpath(name)
    raw = read(name)
    if not is_table(raw):
        raise InvalidDocument("is not a JSON object or a YAML mapping")
    parts: dict[str, Any] = {}
    keys = {name: ""}
    waiting = [(name, raw)]
    references: list[str] = []
    while waiting:
        path, content = waiting.pop()
        for node in list(referring(content)):
            file, _, pointer = node["$ref"].partition("#")
            if _SCHEME_OR_HOST.match(file.strip()):
                raise RemoteReference(f"has a remote reference, {node['$ref']}")
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(file))) if file else path
            if other not in keys:
                key = f"{len(keys)}-" + re.sub(r"[^\w.-]", "_", posixpath.basename(other))
                keys[other] = f"/{_PARTS}/{key}"
                parts[key] = read(other)
                waiting.append((other, parts[key]))
            if pointer and not pointer.startswith("/"):
                del node["$ref"]  # an anchor; what it names is not checked
                continue
            node["$ref"] = f"#{keys[other]}{pointer}"
            references.append(node["$ref"])
    document = Document({**raw, _PARTS: parts} if parts else raw)
    for reference in set(references):
        document.resolved({"$ref": reference})
    return document


def referring(node: Any, named: bool = False) -> Iterator[dict[str, Any]]:
    """Each object with a `$ref`, but for those in example data."""
    if isinstance(table(node).get("$ref"), str):
        yield node
    for key, child in table(node).items():
        if named or not (key in _DATA or (key == "examples" and is_list(child))):
            yield from referring(child, not named and key in _NAMED)
    for child in items(node):
        yield from referring(child)


def parse(data: bytes) -> Any:
    try:
        text = data.decode(json.detect_encoding(data)).lstrip("\ufeff")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    try:
        try:
            return json.loads(text)
        except ValueError as error:
            return _yaml(text, str(error) if text.lstrip().startswith("{") else "")
    except RecursionError:
        raise InvalidDocument("is nested without end") from None


def _yaml(text: str, as_json: str) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """Dates, `on` and `no` stay text, as in the YAML 1.2 that OpenAPI asks for."""

    def boolean(_: Any, node: Any) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def number(loader: Any, node: Any) -> Any:
        return node.value if ":" in node.value else yaml.SafeLoader.yaml_constructors[node.tag](loader, node)

    def verbatim(_: Any, node: Any) -> Any:
        return node.value

    ways = {"bool": boolean, "int": number, "float": number, "timestamp": verbatim, "value": verbatim}
    for tag, way in ways.items():
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", way)
    nodes_left = _MOST_NODES

    def plain(node: Any) -> Any:
        nonlocal nodes_left
        nodes_left -= 1
        if nodes_left < 0:
            raise InvalidDocument("is too large once its aliases are written out")
        if is_table(node):
            return {str(key): plain(value) for key, value in node.items()}
        return [plain(value) for value in node] if is_list(node) else node

    try:
        return plain(yaml.load(text, Loader))
    except (yaml.YAMLError, ValueError) as error:
        problem = as_json or " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InvalidDocument(f"is not valid {'JSON' if as_json else 'JSON or YAML'}: {problem[:300]}") from None
