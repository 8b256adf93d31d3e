"""Takes out of a program the steps and the fixtures that make no difference."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterable, Iterator

from .clock import Clock
from .programs import Program, loads, stores
from .trials import Runner, Trial

_MOST_TRIALS = 14


def shrunk(runner: Runner, trial: Trial, holds: Callable[[Trial], bool], clock: Clock) -> Trial | None:
    """None if the time was up before each step had been seen to matter."""
    tried: set[str] = set()
    while True:
        untried = [(what, each) for what, each in _shorter(trial.program, runner) if what not in tried]
        if not untried:
            return trial
        if len(tried) >= _MOST_TRIALS or clock.is_up:
            return None if trial.program.inherited > 1 else trial
        what, program = untried[0]
        tried.add(what)
        shorter = runner.run(Trial(runner, program))
        if holds(shorter):
            trial = shorter


def _shorter(program: Program, runner: Runner) -> Iterator[tuple[str, Program]]:
    """Each with a word for what it leaves out. The boldest come first, since a trial costs a whole set-up."""
    count = len(program.steps)
    own = range(program.inherited, count)
    needed = _feeding(program, own)
    spare = [index for index in range(program.inherited) if index not in needed]
    if len(spare) > 1:
        yield "all", _with_only(program, needed)
    if len(spare) > 3:  # tests make their objects first, and then try one thing after another
        for keep in (1, 2, len(spare) // 2):
            yield f"all but {keep}", _with_only(program, _feeding(program, [*spare[:keep], *own]))
    for index in reversed(range(count)):
        others = [each for each in range(count) if each != index]
        is_the_change = index == program.inherited and len(program.changes) == 1
        if not is_the_change and index not in _feeding(program, others):
            roots = [each for each in others if each in own or not _only_names(program, each)]
            step = program.steps[index]
            yield f"{program.steps[:index].count(step)} {step}", _with_only(program, _feeding(program, roots))
    used = loads(program.body(program.action))
    unused = [name for name in runner.hosts[program.host].fixtures if name not in {*used, *program.without}]
    for names in [unused, *([name] for name in unused if len(unused) > 1)]:
        if names:
            yield " ".join(names), replace(program, without=(*program.without, *names))


def _only_names(program: Program, index: int) -> bool:
    """Whether a step gives a name that a later step or the action reads. It then comes and goes with those."""
    return index in _feeding(program, range(index + 1, len(program.steps)))


def _feeding(program: Program, roots: Iterable[int]) -> set[int]:
    """Those steps, and the ones whose names they or the action read."""
    kept = set(roots)
    wanted = loads(program.action)
    for index in reversed(range(len(program.steps))):
        step = program.steps[index]
        if index in kept or wanted & stores(step):
            kept.add(index)
            wanted = (wanted - stores(step)) | loads(step)
    return kept


def _with_only(program: Program, kept: set[int]) -> Program:
    steps = tuple(step for index, step in enumerate(program.steps) if index in kept)
    return replace(program, steps=steps, inherited=sum(index < program.inherited for index in kept))
