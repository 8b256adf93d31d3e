"""The words of the document, field by field, for a model to read."""

from __future__ import annotations

from typing import Any

from ..app.explore import with_app
from ..app.harness import RunningApp
from .checks.operations import is_json
from .checks.schemas import types_of
from .examples import fields, within
from .load import opened
from .trials import Trials


def main(request: Any) -> None:
    with_app(request, _look)


def _look(app: RunningApp, _request: Any) -> dict[str, Any]:
    document, operations = opened(Trials(app))
    found: list[Any] = []
    for operation in operations:
        places = list(fields(document, operation))
        for status, reply in operation.replies.items():
            for media, schema in reply.content.items():
                if status.startswith("2") and is_json(media):
                    places += within(document, schema, "answer")
        described = [
            {
                "at": at,
                "type": next(iter(types_of(node)), ""),
                "description": str(node.get("description") or ""),
                "has": [*node],
            }
            for at, node in dict(places).items()
        ]
        found.append({"label": operation.label, "prose": operation.prose, "fields": described})
    return {"operations": found}
