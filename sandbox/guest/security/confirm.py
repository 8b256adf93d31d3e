"""A suspicion becomes a finding when, on a fresh app, its control passes and its last assertion fails."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..api.scripts import function
from ..api.trials import Outcome, Trials


class Proofs:
    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.findings: list[dict[str, Any]] = []
        self.leads: dict[str, None] = {}
        self.shown: set[tuple[str, str]] = set()  # kind and operation

    def run(self, lines: Sequence[str], *, fresh: bool = False) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            return self.trials.run(lines, fresh=fresh, tmp_path=Path(folder))

    def prove(self, kind: str, operation: str, name: str, title: str, lines: Sequence[str]) -> bool:
        if not failed_last(self.run(lines, fresh=True), lines):
            return False
        self.findings.append({"kind": kind, "name": name, "title": title, "source": function(name, title, lines)})
        self.shown.add((kind, operation))
        return True


def failed_last(outcome: Outcome, lines: Sequence[str]) -> bool:
    """The last assertion may take several lines."""
    last = max(at for at, line in enumerate(lines) if line.startswith("assert "))
    return outcome.failed_at is not None and outcome.failed_at < len(lines) - last
