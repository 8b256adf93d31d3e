"""Opens the OpenAPI document for a search, or says what is wrong with it."""

from __future__ import annotations

import re

from ..app.explore import Refused
from .checks.document import Document, InvalidDocument, RemoteReference, load
from .checks.operations import Operation, operations
from .trials import Trials

_OPENAPI_3 = re.compile(r"3\.[0-2](\.|$)")
_SWAGGER_2 = re.compile(r"2(\.0)?$")


def opened(trials: Trials) -> tuple[Document, list[Operation]]:
    """With the operations that may be called."""
    name = trials.settings["openapi"]
    try:
        document = load(trials)
        version = str(document.raw.get("openapi", document.raw.get("swagger", "")))
        if not version:
            raise InvalidDocument("has no `openapi` or `swagger` version")
        supported = _OPENAPI_3 if "openapi" in document.raw else _SWAGGER_2
        if not supported.match(version):
            raise InvalidDocument(f"has version {version}, and only Swagger 2 and OpenAPI 3 are read")
        found = operations(document)
        if not found:
            raise InvalidDocument("has no operations under `paths`")
    except RemoteReference as error:
        remedy = "redfirst fetches nothing. Copy what it names into the repo, and refer to it by a relative path."
        raise Refused(f"The OpenAPI document {name} {error}.", remedy) from None
    except InvalidDocument as error:
        raise Refused(f"The OpenAPI document {name} {error}.", "Mend it, or `openapi` under [app].") from None
    bare = operations(document, prefixed=False)
    if found != bare and not _serves(trials, found) and _serves(trials, bare):
        found = bare  # the base path is that of a proxy
    return document, [x for x in found if not trials.avoids(x.method, x.path)]


def _serves(trials: Trials, found: list[Operation]) -> bool:
    paths = [x.path for x in found if "{" not in x.path and not trials.avoids("GET", x.path)]
    return any(trials.get(path).status != 404 for path in paths[:5])
