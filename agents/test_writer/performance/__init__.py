"""From "this got slow", or an earlier revision, to a test of how a cost grows."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...job import GiveUp, Job, Proposal


def measure_cost(job: Job) -> Proposal | GiveUp:
    from .strategy import measure_cost  # the gate needs only `revisions`

    return measure_cost(job)
