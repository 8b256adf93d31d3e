"""Which model to call, and how. Keys are read from the environment at call time and never stored."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ...policies.facts import Fact


class ModelSettings(Fact):
    model: str  # PROVIDER:NAME
    base_url: str | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    seed: int | None = None
    timeout: float = Field(default=300, gt=0)  # seconds for one call
    retries: int = Field(default=2, ge=0, le=10)
    tools: Literal["auto", "on", "off"] = "auto"
    context_tokens: int | None = Field(default=None, ge=1024)
    prices: Path | None = None  # the user's price table, which wins over the listed prices
