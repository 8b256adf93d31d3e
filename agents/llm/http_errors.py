"""Reads a provider's HTTP error out of whatever its client raised."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, cast

from .endpoint import Endpoint


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str
    codes: frozenset[str]  # what the body calls it, for programs
    wait: float | None  # seconds that the provider asks for


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def http_error(error: Exception, endpoint: Endpoint) -> HttpError | None:
    for cause in causes(error):
        status, body, headers = _parts(cause)
        if isinstance(status, int) and status >= 400:
            fields = list(_fields(body))
            messages = [value for name, value in fields if name in ("message", "error")]
            delays = [value.removesuffix("s") for name, value in fields if name == "retrydelay"]
            return HttpError(
                status=status,
                message=one_line(messages[0] if messages else str(body or cause), endpoint),
                codes=frozenset(value for name, value in fields if name in ("code", "type", "reason")),
                wait=_seconds(headers.get("retry-after") or (delays[0] if delays else "")),
            )
    return None


def one_line(text: str, endpoint: Endpoint) -> str:
    """The provider's own words, short and without any key."""
    if re.search(r"<(!doctype|html|body)", text, re.I):
        return "a web page"
    redacted = endpoint.redact(text)[:2000]
    printable = "".join(letter if letter.isprintable() else " " for letter in redacted)
    return " ".join(printable.split())[:300].rstrip(".")


def _parts(error: Any) -> tuple[object, object, Any]:
    """The status, the body and the headers."""
    response: Any = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        parsed = cast(dict[str, Any], response)
        about = parsed.get("ResponseMetadata", {})
        return about.get("HTTPStatusCode"), parsed.get("Error"), about.get("HTTPHeaders", {})
    if type(error) is ValueError and error.args and isinstance(error.args[0], dict):  # an error in an answer of 200
        inner = cast(dict[str, Any], error.args[0])
        return inner.get("code"), inner, {}
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    body = getattr(error, "body", None) or getattr(error, "details", None) or getattr(error, "error", None)
    return status, body, getattr(response, "headers", {})


def _fields(body: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in the body, however deep, with its key in lower case."""
    if isinstance(body, str):
        yield name, body
    elif isinstance(body, dict):
        for key, value in cast(dict[str, object], body).items():
            yield from _fields(value, key.lower())
    elif isinstance(body, list):
        for item in cast(list[object], body):
            yield from _fields(item, name)


def _seconds(value: str) -> float | None:
    try:
        return float(value) if value[:1].isdigit() else max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None
