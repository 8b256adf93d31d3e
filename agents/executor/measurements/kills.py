"""Which mutants new tests kill that the old suite does not, as far as there is time to find out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ....policies.mutants import Fate, Mutant
from ..deadline import crowding
from ..mutation.run import try_mutants
from ..project import Project
from ..strength import Coverage

ALIVE = ("survived", "uncovered")
_FEWEST_SECONDS = 30.0  # for a round of mutants that a verdict depends on


@dataclass(frozen=True)
class Kills:
    then: dict[str, Fate]  # with the old suite, by mutant
    now: dict[str, Fate]  # with the new tests, of those that were alive
    sample: list[Mutant]  # that the score is of


def kills_of(
    project: Project,
    tree: str,
    before: Coverage,
    own: Sequence[Mutant],
    claimed: Sequence[Mutant],
    groups: Sequence[Sequence[str]],
    seconds: float | None,
) -> Kills:
    """`groups` are the new tests; a later group is credited only with what the earlier ones miss.

    The score of the `own` mutants gets `seconds` in all, or with None a share of the budget for each round. The
    `claimed` mutants, which the tests' author means them to kill, are tried even when that time is up.
    """
    base = project.workspace.base_tree
    usual = max(project.search_seconds / 2, _FEWEST_SECONDS)
    needed = _FEWEST_SECONDS * crowding() + before.trial_seconds
    share = _Shares(project, seconds, usual)
    then = try_mutants(project, base, own, before.tests, seconds=share.take(0.55, before.trial_seconds))
    sample = [mutant for mutant in own if then[mutant.id].status != "untried"]
    then |= try_mutants(project, base, claimed, before.tests, seconds=needed)
    alive = {mutant.id: mutant for mutant in (*claimed, *sample) if then[mutant.id].status in ALIVE}
    now = {name: then[name] for name in alive}
    rounds = [tests for tests in groups if tests]
    for number, tests in enumerate(rounds):
        left = _still_alive(alive.values(), now)
        part = 1 / (len(rounds) - number)
        fates = try_mutants(project, tree, left, tests, seconds=share.take(part, before.start_seconds))
        fates |= try_mutants(project, tree, [m for m in claimed if m.id in fates], tests, seconds=needed)
        now |= {name: fate for name, fate in fates.items() if fate.status != "uncovered"}
    return Kills(then, now, sample)


def _still_alive(mutants: Collection[Mutant], fates: Mapping[str, Fate]) -> list[Mutant]:
    return [mutant for mutant in mutants if fates[mutant.id].status in ALIVE]


class _Shares:
    def __init__(self, project: Project, seconds: float | None, usual: float) -> None:
        self._deadline = project.deadline if seconds is not None else None
        self._kept_back = self._deadline.left - (seconds or 0) if self._deadline else 0
        self._usual = usual

    def take(self, part: float, overhead: float) -> float:
        """That part of what is left. Nothing if it would all go on getting ready."""
        if self._deadline is None:
            return self._usual
        seconds = (self._deadline.left - self._kept_back) * part
        return seconds if seconds > overhead else 0
