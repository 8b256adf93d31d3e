"""Fills in what a form, a serializer or a request's model says that it lacks."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..unit.assertions import literal
from .values import Values


def fields_of(form: Any) -> dict[str, Any]:
    """Of a form of Django's, of its REST framework's or of WTForms'. Empty for anything else."""
    if not (hasattr(type(form), "is_valid") or hasattr(type(form), "validate")):
        return {}
    with suppress(Exception):
        return dict(getattr(form, "_fields", None) or form.fields)
    return {}


def required(form: Any, values: Values) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, field in fields_of(form).items():
        flags = getattr(field, "flags", field)
        is_wanted = getattr(flags, "required", False) or hasattr(field, "iter_choices")
        if is_wanted and name != "csrf_token" and not getattr(field, "read_only", False):
            found[name] = _valid(name, field, values)
    return found


def _valid(name: str, field: Any, values: Values) -> str:
    with suppress(Exception):
        for choice in field.choices:
            value = choice[0] if isinstance(choice, (tuple, list)) else choice
            if value != "":
                return literal(getattr(value, "value", value)) or '""'
    low = getattr(field, "min_value", None)
    if isinstance(low, int):
        return str(max(low, 1))
    checks = [type(check).__name__ for check in getattr(field, "validators", ())]
    kind = next((check for check in checks if check in ("Email", "URL")), type(field).__name__)
    return values.sample(name.rstrip("12"), kind)  # password2 repeats password


def missing(response: Any, values: Values) -> dict[str, dict[str, str]]:
    """By place, the fields that FastAPI's answer of 422 asks for."""
    found: dict[str, dict[str, str]] = {}
    with suppress(Exception):
        for error in response.json()["detail"]:
            place, *path = error["loc"]
            if path and place in ("body", "query"):
                kind = error["type"].replace("type_error.", "").partition("_")[0]
                code = values.sample(str(path[-1]), kind)
                found.setdefault("json" if place == "body" else place, {})[str(path[-1])] = code
    return found


def refused_in(response: Any) -> Any:
    """The form or serializer with which one of Django's generic views has refused a request. None if there is none."""
    with suppress(Exception):
        if response.status_code == 400:
            return response.renderer_context["view"].get_serializer()
        if response.context["form"].errors:
            return response.context["form"]
    return None
