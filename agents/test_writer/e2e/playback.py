"""Plays scenarios on the app until each has ended. Where the rules fail and there is a model, it reads the step.

A model cannot be reached from the sandbox, so after each of its answers the scenario is played again from its start.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

from ....policies.facts import Fact
from ....sandbox.guest.e2e.acts import UNKNOWN, Act
from ...job import Job
from ..app.explore import explore
from .model import ask
from .quotes import quotes
from .scenario import Move, Scenario
from .steps import checks, understand

_MOST_ASKS = 8  # about one step
_AT_ONCE = 6
_SECONDS_EACH = 100
_UNREAD = [Act(UNKNOWN)]


class Played(Fact):
    status: Literal["passed", "failed", "stuck"]
    lines: tuple[tuple[str, ...], ...]  # of the test, for each step
    steps: int  # how many of them the test has
    notes: tuple[str, ...] = ()
    # The rest is about where it failed, or got stuck.
    step: int = 0
    move: int = 0
    why: str = ""
    may_ask: bool = False
    path: str = ""
    http_status: int = 200
    offers: tuple[str, ...] = ()
    tree: str = ""
    text: str = ""
    files: dict[str, str] = {}  # in base64


@dataclass
class Playback:
    scenario: Scenario
    moves: list[list[Move]]
    played: Played | None = None
    told: dict[int, list[str]] = field(default_factory=dict[int, list[str]])  # by step, what a model made of it
    asks: dict[int, int] = field(default_factory=dict[int, int])
    refusal: str = ""  # the model's last answer, if it was of no use

    @property
    def end(self) -> Played:
        assert self.played
        return self.played


def play_all(job: Job, scenarios: Sequence[Scenario]) -> list[Playback]:
    users = job.app.users if job.app else ()
    playbacks: list[Playback] = []
    for scenario in scenarios:
        moves = [understand(step, users) or [_UNREAD] for step in scenario.steps]
        playbacks.append(Playback(scenario, moves))
    waiting = playbacks
    while waiting:
        batch, waiting = waiting[:_AT_ONCE], waiting[_AT_ONCE:]
        plain = [_as_json(each) for each in batch]
        seconds = 60 + _SECONDS_EACH * len(batch)
        found = explore(job, "e2e.main", {"scenarios": plain}, purpose="play the scenario", seconds=seconds)
        for each, played in zip(batch, found["played"], strict=True):
            each.played = Played.model_validate(played)
            if job.model and each.end.status == "stuck" and each.end.may_ask and _consult(job, each):
                waiting.append(each)
    return playbacks


def _as_json(playback: Playback) -> list[object]:
    steps: list[object] = []
    for moves in playback.moves:
        steps.append([list(map(asdict, move)) for move in moves])
    return steps


def _consult(job: Job, playback: Playback) -> bool:
    """Whether there is something new to try."""
    end = playback.end
    step = playback.scenario.steps[end.step]
    moves = playback.moves[end.step]
    told = playback.told.setdefault(end.step, [])
    stuck = moves[end.move]
    playback.asks[end.step] = playback.asks.get(end.step, 0) + 1
    if playback.asks[end.step] > _MOST_ASKS or stuck[0].by_model:  # asking until a check passes would prove nothing
        return False
    worded = step.role == "expectation" or re.search(r"(?i)\b(should|must|verify|expect)\b", step.text)
    checking = checks(stuck) or (stuck == _UNREAD and not told and bool(worded))
    history = told or [line for line in end.lines[end.step] if not line.startswith("page.goto")]
    answer = ask(job, step, checking=checking, path=end.path, tree=end.tree, history=history)
    later = moves[end.move + 1 :]
    if told and (answer.done or answer.line == told[-1]):  # a small model repeats itself instead of saying so
        used = " ".join([*end.lines[end.step], *told, *(str(move) for move in later)]).casefold()
        if unused := [quote for quote in quotes(step.text) if quote.casefold() not in used]:
            playback.refusal = f'done, without having used "{unused[0]}"'
            return False
        del moves[end.move]
        return True
    if answer.move is None:
        playback.refusal = answer.line
        return False
    told.append(answer.line)
    # A step that the rules could read is one action, which the model only had to find.
    may_take_more = stuck == _UNREAD or stuck[0].verb in ("add", "open", "sign-in", "search")
    if may_take_more and not checking:
        later.insert(0, _UNREAD)
    moves[end.move :] = [answer.move, *later]
    return True
