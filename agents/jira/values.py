"""Reads JSON in which anything may be null, missing or of another type."""

from typing import Any, cast


def table(value: Any) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return cast(list[Any], value) if isinstance(value, list) else []


def words(value: Any) -> str:
    return value if isinstance(value, str) else ""
