"""Picks the few tests by which an environment is tried."""

from __future__ import annotations

from pathlib import Path

import pytest

_NEAR = 20
_ELSEWHERE = 40


def pick_sample(items: list[pytest.Item], near: set[Path]) -> list[pytest.Item]:
    """The tests near the work come first, since there may not be time for all."""
    close = [item for item in items if item.path in near]
    others = [item for item in items if item.path not in near]
    return [*_spread(close, _NEAR), *_spread(others, _ELSEWHERE)]


def _spread(items: list[pytest.Item], most: int) -> list[pytest.Item]:
    if len(items) <= most:
        return items
    return [items[index * len(items) // most] for index in range(most)]
