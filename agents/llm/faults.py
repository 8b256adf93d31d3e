"""What went wrong with a call, in one vocabulary for all providers, with the remedy."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from .endpoint import Endpoint
from .http_errors import HttpError, causes, http_error, one_line

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|maximum context|(prompt|input) is too long|too many (input )?tokens", re.I
)
_WINDOW = re.compile(r"context (?:length|window|size)(?: is| of)? \(?(\d{4,8})|> (\d{4,8})", re.I)
_NO_TOOLS = re.compile(
    r"(not support|n't support|unsupported|unrecognized|unknown (field|param)).{0,50}"
    r"\b(tools?|tool_choice|function.call\w*)\b"
    r"|\b(tools?|function.call\w*)\b.{0,50}(not (\w+ )?(supported|enabled|allowed|permitted)|unsupported|requires --)"
    r"|no endpoints found that support tool",
    re.I,
)
_OPTION = re.compile(
    r"\b(temperature|seed|cache_control|encrypted content|max(?:imum)?[_ ]?(?:output|completion)?[_ ]?tokens)\b", re.I
)
_DECLINED = "Reword the request, or choose another --model."

Kind = Literal[
    "passing", "stall", "rubbish", "too-long", "no-tools", "option", "invalid", "bad-call", "refusal", "fatal"
]


@dataclass(frozen=True)
class Fault:
    kind: Kind
    cause: str
    remedy: str
    option: str = ""  # the setting that was refused
    wait: float | None = None  # seconds that the provider asks for
    window: int | None = None  # tokens, when the provider says what fits


def diagnose(error: Exception, endpoint: Endpoint, seconds: float) -> Fault:
    at = endpoint.address
    # By name, since each client has its own classes, and importing them all takes seconds.
    kinds = " ".join(kind.__name__ for cause in causes(error) for kind in type(cause).__mro__)
    said = one_line(str(error), endpoint) or type(error).__name__
    if "Timeout" in kinds:
        remedy = "Try again, or allow longer with --model-timeout."
        return Fault("stall", f"The model at {at} timed out: no whole answer came in {seconds:.3g} s.", remedy)
    if answered := http_error(error, endpoint):
        return _from_status(answered, endpoint, too_long="ContextOverflow" in kinds)
    if getattr(error, "is_retryable", False) and not re.search("Connect|Transport", kinds):  # inside an answer of 200
        return Fault("passing", f"{at} failed for {endpoint.name}: {said}.", "Try again later.")
    if "NoRegion" in kinds:
        return Fault("fatal", "No AWS region is set.", "Set AWS_REGION to the one that serves the model.")
    if re.search("Credential|Authentication|RefreshError|ProfileNotFound|Token", kinds):
        return Fault("fatal", f"Cannot sign in to {endpoint.provider}: {said}.", endpoint.key_remedy)
    if re.search("Connect|Transport", kinds):
        start = "Start it with `ollama serve`" if endpoint.provider == "ollama" else "Check the network"
        cause = f"Cannot reach the model at {at}: {one_line(str(error.__cause__ or ''), endpoint) or said}."
        return Fault("passing", cause, f"{start}, or correct --base-url.")
    # The clients refuse some options themselves, before anything is sent.
    if option := re.search(r"`(temperature)` is not supported|keyword argument '(seed|cache_control)'", said):
        return Fault("option", f"{endpoint.name} refused a setting: {said}.", "Leave it out.", option[1] or option[2])
    cause = f"The answer from {at} is not a model's reply in the {endpoint.provider} format ({said[:120]})."
    return Fault("rubbish", cause, f"Check that --base-url is the address of the API{_v1(endpoint)}.")


def refusal(answer: AIMessage, endpoint: Endpoint) -> Fault:
    """An answer in which the model, or a filter in front of it, declined."""
    blocks: list[Any] = list(answer.content_blocks)
    reasons = [block.get("refusal") or "" for block in blocks if block["type"] == "refusal"]
    reason = one_line(" ".join(reasons) or str(answer.text), endpoint)
    return Fault("refusal", f"{endpoint.name} refused to answer{': ' + reason if reason else ''}.", _DECLINED)


def bad_call(endpoint: Endpoint) -> Fault:
    """The provider could not read the call that its own model wrote."""
    cause = f"{endpoint.name} keeps writing tool calls that cannot be read."
    return Fault("bad-call", cause, "Use --model-tools off, or choose another --model.")


def _from_status(error: HttpError, endpoint: Endpoint, *, too_long: bool) -> Fault:
    status, said = error.status, error.message
    cause = f"{endpoint.address} answered {status} for {endpoint.name}: {said}."
    if status in (401, 403) or "API_KEY_INVALID" in error.codes:
        what = "refused the key" if endpoint.key or not endpoint.is_foreign else "wants a key"
        access = " Check too that your account may use this model." if status == 403 else ""
        return Fault("fatal", f"{endpoint.address} {what} ({status}): {said}.", endpoint.key_remedy + access)
    if status == 402 or "insufficient_quota" in error.codes or re.search("credit balance|usage limits", said):
        return Fault("fatal", cause, "Add credit to the account or raise its limit, or choose another --model.")
    if status == 429:
        return Fault("passing", cause, "That is a rate limit: wait, then try again.", wait=error.wait)
    if "content_filter" in error.codes:
        return Fault("refusal", f"{endpoint.name} refused to answer: {said}.", _DECLINED)
    if status == 424 or "tool_use_failed" in error.codes or "parsing tool call" in said:
        return bad_call(endpoint)
    if too_long or status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(said)):
        found = _WINDOW.search(said)
        window = int(found[1] or found[2]) if found else None
        return Fault("too-long", cause, "Choose a model with a larger context window.", window=window)
    if status in (400, 404) and endpoint.compatible and "v1/responses" in said:
        return Fault("option", cause, "Check --model and its settings.", "chat completions")
    if status in (400, 422) and (option := _OPTION.search(said)):
        return Fault("option", cause, "Check --model and its settings.", option[1].lower())
    if _NO_TOOLS.search(said):
        return Fault("no-tools", cause, "Use --model-tools off, or a model that can call tools.")
    if status == 404:
        pull = f"Run `ollama pull {endpoint.name}`, or check" if endpoint.provider == "ollama" else "Check"
        address = "" if endpoint.is_hosted else f", and the address in --base-url{_v1(endpoint)}"
        return Fault("fatal", cause, f"{pull} the model's name{address}.")
    if status in (408, 409) or status >= 500:
        return Fault("passing", cause, "The provider is failing: try again later.", wait=error.wait)
    return Fault("invalid" if status in (400, 422) else "fatal", cause, "Check --model and its settings.")


def _v1(endpoint: Endpoint) -> str:
    return " (it usually ends in /v1)" if endpoint.compatible else ""
