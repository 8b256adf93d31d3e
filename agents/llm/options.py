"""What a request asks for besides its messages, and how to do without a part that a provider refuses."""

from dataclasses import dataclass
from typing import Any

_LEAST_CAP = 2000


@dataclass(frozen=True, kw_only=True)
class Options:
    max_tokens: int
    temperature: float | None
    seed: int | None
    context_tokens: int
    plain_max_tokens: bool  # many compatible servers ignore OpenAI's newer `max_completion_tokens`
    cache: bool
    responses: bool  # OpenAI's Responses API, in place of chat completions
    reasoning: bool = True  # ask for the model's reasoning, and send it back


def without(refused: str, options: Options) -> dict[str, Any]:
    """The options to change. Every change goes one way only, so a provider that refuses everything cannot keep us."""
    if refused.startswith("max") and options.plain_max_tokens:
        return {"plain_max_tokens": False}
    if refused.startswith("max"):
        return {"max_tokens": max(options.max_tokens // 2, _LEAST_CAP)}
    changes: dict[str, dict[str, Any]] = {
        "temperature": {"temperature": None},
        "seed": {"seed": None},
        "cache_control": {"cache": False},
        "encrypted content": {"reasoning": False},
        "chat completions": {"responses": True},
    }
    return changes[refused]
