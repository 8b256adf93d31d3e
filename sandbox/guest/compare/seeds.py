"""Chooses the calls that are worth varying."""

from __future__ import annotations

import itertools
from typing import Any

from .request import MADE_UP, Comparing, Seed

_MOST_SEEDS = 3  # for each function
_MOST_MADE_UP = 2


def choose(request: Comparing, messages: list[dict[str, Any]]) -> list[Seed]:
    """Every function gets its best call tried before any gets a second."""
    chosen: list[list[Seed]] = []
    for key, subject in request["subjects"].items():
        own = [message for message in messages if "seed" in message and message["seed"]["function"] == key]
        calls = [message for message in own if message["kind"] == "call"]
        if calls:
            chosen.append(_diverse(calls))
        elif subject["may_make_up"]:
            offers = sorted(own, key=lambda offer: offer["worth"], reverse=True)[:_MOST_MADE_UP]
            chosen.append([offer["seed"] for offer in offers] or [Seed(test="", function=key, number=MADE_UP)])
    ordered: list[Seed] = []
    for turn in itertools.zip_longest(*chosen):
        # Tests of one class or file share their wider fixtures.
        ordered += sorted(filter(None, turn), key=lambda seed: seed["test"])
    return ordered


def _diverse(calls: list[dict[str, Any]]) -> list[Seed]:
    """First those that run code which the others do not; then those of other tests, with the most state."""
    chosen: list[dict[str, Any]] = []
    reached: set[int] = set()

    def worth(call: dict[str, Any]) -> tuple[int, bool, bool, int]:
        is_new_test = all(other["seed"]["test"] != call["seed"]["test"] for other in chosen)
        parts = call.get("parts", {})
        return len(set(call.get("marks", ())) - reached), is_new_test, "error" not in parts, call.get("size", 0)

    waiting = list(calls)
    while waiting and len(chosen) < _MOST_SEEDS:
        best = max(waiting, key=worth)
        waiting.remove(best)
        chosen.append(best)
        reached.update(best.get("marks", ()))
    return [call["seed"] for call in chosen]
