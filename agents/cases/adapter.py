"""An adapter's folder: peft's own files, and a card that says how they were made. Format version 1."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from ...policies.errors import BadInput
from ...policies.facts import Fact

CARD = "redfirst-adapter.json"
WEIGHTS = "adapter_model.safetensors"
BASE_MODEL = "google/flan-t5-base"


class Recipe(Fact):
    """The defaults are those of Ajmire and Thakare (2026), where they give one."""

    base_model: str = BASE_MODEL
    rank: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=2e-4, gt=0, allow_inf_nan=False)
    batch: int = Field(default=4, ge=1)
    accumulation: int = Field(default=4, ge=1)
    weight_decay: float = Field(default=0.01, ge=0, allow_inf_nan=False)
    epochs: int = Field(default=8, ge=1)
    patience: int = Field(default=2, ge=1)
    seed: int = Field(default=42, ge=0, lt=2**32)
    max_steps: int | None = Field(default=None, ge=1)
    examples: int = Field(default=3, ge=0, le=10)  # retrieved for each prompt
    input_tokens: int = Field(default=512, ge=32)
    output_tokens: int = Field(default=256, ge=16)
    validation_cases: int = Field(default=500, ge=1)


class Card(Fact):
    version: Literal[1] = 1
    recipe: Recipe
    data_hash: str
    cases: dict[str, int]  # in each part of the split
    trainable_parameters: int
    steps: int
    losses: tuple[float, ...]  # of each step
    validation_losses: tuple[float, ...]  # before training, then after each epoch
    seen: tuple[str, ...]  # digests of the cases that it was trained or validated on


def read_card(folder: Path, base_model: str | None = None) -> Card:
    file, again = folder / CARD, "Make one with `redfirst cases train`."
    if not file.is_file() or not (folder / WEIGHTS).is_file():
        raise BadInput(f"There is no finished adapter in {folder}.", again)
    try:
        written = json.loads(file.read_bytes())
        if written["version"] > 1:
            raise BadInput(f"The adapter in {folder} is from a newer redfirst.", "Upgrade redfirst.")
        card = Card.model_validate(written)
    except (ValueError, ValidationError, KeyError, TypeError) as error:
        raise BadInput(f"{file} is damaged.", again) from error
    if base_model and base_model != card.recipe.base_model:
        cause = f"The adapter in {folder} was trained for {card.recipe.base_model}, not for {base_model}."
        raise BadInput(cause, "Leave --base-model out, or train an adapter for that model.")
    return card
