"""What went wrong with a call, in one vocabulary for all providers, with the remedy."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal, cast

from .endpoint import Endpoint

_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|maximum context|(prompt|input) is too long|too many (input )?tokens", re.I
)
_WINDOW = re.compile(r"context (?:length|window|size)(?: is| of)? \(?(\d{4,8})|> (\d{4,8})", re.I)
_NO_TOOLS = re.compile(
    r"(not support|unsupported|unrecognized|unknown (field|param)).{0,50}\b(tools?|tool_choice|function.call\w*)\b"
    r"|\b(tools?|function.call\w*)\b.{0,50}(not (\w+ )?(supported|enabled|allowed|permitted)|unsupported|requires --)"
    r"|no endpoints found that support tool",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|exceeded your current quota", re.I)
_OPTIONS = ("temperature", "seed", "cache_control", "max_tokens", "max_completion_tokens", "stop")

Kind = Literal["passing", "stall", "rubbish", "too-long", "no-tools", "option", "fatal"]


@dataclass(frozen=True)
class Fault:
    kind: Kind
    cause: str
    remedy: str
    option: str = ""  # the setting that was refused
    wait: float | None = None  # seconds that the provider asks for
    window: int | None = None  # tokens, when the provider says what fits


def diagnose(error: Exception, endpoint: Endpoint, seconds: float) -> Fault:
    status = getattr(error, "status_code", None)
    said = _said(error, endpoint)
    at = endpoint.address
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    if "Timeout" in names:
        remedy = "Try again, or allow longer with --model-timeout."
        return Fault("stall", f"The model at {at} timed out: no whole answer came in {seconds:.3g} s.", remedy)
    if isinstance(status, int) and status >= 400:
        return _refusal(status, said, endpoint, _retry_after(error))
    if re.search("Connect|Transport", names):
        start = "Start it with `ollama serve`" if endpoint.provider == "ollama" else "Check the network"
        cause = f"Cannot reach the model at {at}: {_said(error.__cause__ or error, endpoint)}."
        return Fault("passing", cause, f"{start}, or correct --base-url.")
    # The clients refuse some options themselves, before anything is sent.
    if option := re.search(r"`(temperature)` is not supported|keyword argument '(seed|stop|cache_control)'", said):
        return Fault("option", f"{endpoint.name} refused a setting: {said}.", "Leave it out.", option[1] or option[2])
    cause = f"The answer from {at} is not a model's reply in the {endpoint.provider} format ({said[:120]})."
    return Fault("rubbish", cause, f"Check that --base-url is the address of the API{_v1(endpoint)}.")


def _refusal(status: int, said: str, endpoint: Endpoint, wait: float | None) -> Fault:
    cause = f"{endpoint.address} answered {status} for {endpoint.name}: {said}."
    if status in (401, 403):
        remedy = f"Set {endpoint.key_variable} to a valid key that may use this model."
        return Fault("fatal", f"{endpoint.address} refused the key ({status}): {said}.", remedy)
    if status == 402 or _NO_CREDIT.search(said):
        return Fault("fatal", cause, "Add credit to the account, or choose another --model.")
    if status == 429:
        return Fault("passing", cause, "That is a rate limit: wait, then try again.", wait=wait)
    if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(said)):
        found = _WINDOW.search(said)
        window = int(found[1] or found[2]) if found else None
        return Fault("too-long", cause, "Choose a model with a larger context window.", window=window)
    refused = [name for name in _OPTIONS if re.search(rf"\b{name}\b", said)] if status in (400, 422) else []
    if not refused and _NO_TOOLS.search(said):
        return Fault("no-tools", cause, "Use --model-tools off, or a model that can call tools.")
    if status == 404:
        pull = f"Run `ollama pull {endpoint.name}`, or check" if endpoint.provider == "ollama" else "Check"
        return Fault("fatal", cause, f"{pull} the model's name, and the address in --base-url{_v1(endpoint)}.")
    if status in (408, 409) or status >= 500:
        return Fault("passing", cause, "The provider is failing: try again later.", wait=wait)
    if refused:
        return Fault("option", cause, "Check --model and its settings.", refused[0])
    return Fault("fatal", cause, "Check --model and its settings.")


def _v1(endpoint: Endpoint) -> str:
    return " (it usually ends in /v1)" if endpoint.compatible else ""


def _said(error: BaseException, endpoint: Endpoint) -> str:
    """The provider's own words, on one short line and without any key."""
    said: Any = getattr(error, "body", None) or getattr(error, "error", None) or str(error)
    while isinstance(said, dict) and (inner := cast(Any, said).get("error") or cast(Any, said).get("message")):
        said = inner
    text = str(cast(object, said))
    if re.search(r"<(!doctype|html|body)", text, re.I):
        return "a web page"
    redacted = endpoint.redact(text)[:2000]
    printable = "".join(letter if letter.isprintable() else " " for letter in redacted)
    return " ".join(printable.split())[:300].rstrip(".") or type(error).__name__


def _retry_after(error: Exception) -> float | None:
    value = str(getattr(getattr(error, "response", None), "headers", {}).get("retry-after", ""))
    try:
        return float(value) if value[:1].isdigit() else max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None
