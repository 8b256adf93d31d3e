"""One round of the search: take up the last round's state, search, settle what was found, and choose the tests."""

from __future__ import annotations

import json
import random
import re
import sys
from pathlib import Path
from time import monotonic
from typing import Any, Callable, Iterable, Iterator

from ..plugin.conditions import shift_clock
from .branches import Explorer, label_of
from .cases import Call, Ref, calls, spell
from .catalogue import Catalogue
from .confirm import settle
from .guard import guard, leave
from .request import ANSWER, Answer, Test
from .runner import Runner
from .state import Find, State
from .workers import gather, worker_errors

_SETTLING = 10.0  # at most; it usually takes under a second
_TIDYING = 0.25  # the share of a round that is kept for shrinking
_OVERTIME = 3.0  # for shrinking, since any round may be the last
_MOST_EXAMPLES = 8  # for one function


def main(request: Any) -> None:
    began = monotonic()
    if "offset" in request:
        shift_clock(request["offset"])
    guard.install(request["stage"])
    runner = Runner(Catalogue(request["stage"], request["paths"], request["modules"], request["sources"]))
    if "tests" in request:
        Path(request["note"]).write_text(json.dumps(_passing(runner, request["tests"])))
    else:
        Path(request["folder"], ANSWER).write_text(json.dumps(_round(runner, request, began)))
    guard.complain("\n".join(worker_errors[:3]))
    leave(0)  # the project may have left threads


def _passing(runner: Runner, tests: list[Any]) -> list[str]:
    def work(_job: object) -> Iterator[str]:
        random.seed()
        failed = {text for text, lines in tests if not runner.holds(lines)}
        yield from (text for text, lines in reversed(tests) if runner.holds(lines) and text not in failed)

    return list(gather([None], work, _SETTLING, monotonic() + 1))


def _round(runner: Runner, request: Any, began: float) -> Answer:
    state, catalogue = State.loads(request["state"]), runner.catalogue
    end = max(began + request["seconds"], monotonic() + request["seconds"] / 2)  # importing can take long
    for module in list(sys.modules.values()):
        for name, value in (
            list(vars(module).items()) if getattr(module, "__dict__", {}).get("__file__") in catalogue.sources else ()
        ):
            catalogue.atoms["*"].add(None if name.startswith("__") else value)
    explorer = Explorer(runner, state, map(tuple, request["goals"]))
    explorer.sow(request, request["stage"], (monotonic() + end) / 2)
    if request["mutants"] is None:
        chosen = _cover(explorer, request, end)
    else:
        from .mutants import Hunter

        idle, state.idle = state.idle, 0.0
        explorer.explore(monotonic() + (end - monotonic()) * (0.2 if state.epochs else 0.5))
        hunter, state.idle = Hunter(explorer, request["mutants"]), idle
        hunter.hunt(end)
        killers = [find for find in state.pending if find.kills]
        settle(runner, state, killers, request, end + _SETTLING)
        if killers:
            hunter.credit(end + _SETTLING)
        chosen = _chosen(list(state.solid.values()), lambda find: find.kills, examples=False)
    state.pending = [find for find in state.pending if request["mutants"] and find.documented and not find.kills]
    return Answer(
        tests=[_test(find, explorer) for find in chosen],
        suspects=list(state.suspects.values()),
        runs=state.runs,
        idle=state.idle,
        unloaded=catalogue.unloaded,
        avoided=state.avoided,
        state=state.dumps(),
    )


def _cover(explorer: Explorer, request: Any, end: float) -> list[Find]:
    state = explorer.state

    def choice(*groups: Iterable[Find]) -> list[Find]:
        finds = {find.text: find for group in groups for find in group if find.text not in state.rejected}
        return _chosen(list(finds.values()), lambda find: find.hit & explorer.goals, examples=True)

    def all_finds() -> list[Find]:
        return choice(state.best.values(), state.pending, state.solid.values())

    explorer.explore(end - (end - monotonic()) * _TIDYING)
    for _ in range(2):
        explorer.tidy(all_finds(), end + _OVERTIME)
    for _ in range(2):  # others may stand in for those that are rejected
        settle(explorer.runner, state, all_finds(), request, end + _SETTLING)
    for goal, find in list(state.best.items()):
        if find.text in state.rejected or goal not in state.solid.get(find.text, find).hit:
            del state.best[goal]
    return choice(state.solid.values())


def _chosen(finds: list[Find], gain: Callable[[Find], Any], *, examples: bool) -> list[Find]:
    """Each has a gain that no other has. A function's documented examples stay together, as one test."""
    kept: list[Find] = []
    known: set[Any] = set()
    groups: dict[str, list[Find]] = {}
    for find in sorted(finds, key=lambda find: find.cost):
        if examples and find.documented:
            groups.setdefault(label_of(find.case) if len(find.case) == 1 else find.text, []).append(find)
    for group in groups.values():
        useful: list[Find] = []
        for find in group:
            useful += [find] if gain(find) - known else []
            known |= gain(find)
        spare = [find for find in group if find not in useful and useful and _shape(find) == _shape(useful[0])]
        kept += useful + spare[: max(_MOST_EXAMPLES - len(useful), 0)]
    rest = [find for find in finds if gain(find) - known]
    rest.sort(key=lambda find: -find.cost)
    counts: dict[Any, int] = {}
    for each in (each for find in rest for each in gain(find) - known):
        counts[each] = counts.get(each, 0) + 1
    for find in rest:
        if all(counts[each] > 1 for each in gain(find) - known):
            counts.update({each: counts[each] - 1 for each in gain(find) - known})
        else:
            kept.append(find)
    return sorted(kept, key=lambda find: find.cost)


def _shape(find: Find) -> str:
    return re.sub(r"\\x02.*?\\x03", "", repr(find.lines))


def _test(find: Find, explorer: Explorer) -> Test:
    made = calls(find.case)
    names: dict[str, str] = {}
    for number, value in find.case:
        if type(value) is Call:
            kind: Any = value.api.returns[0] if value.api.returns else ("",)
            owner = value.api.label.partition(".")[0] if value.api.form == "function" else ""
            names[f"v{number}"] = kind[1].rpartition(":")[2] if kind[0] == "class" else owner * owner[:1].isupper()
    for call in made:
        for name, value in call.args.items():
            if type(value) is Ref and not names.get(spell(value)):
                names[spell(value)] = name
        if call.receiver and call.api.label[:1].islower():
            names[spell(call.receiver)] = call.api.label.partition(".")[0]
    return Test(
        lines=find.lines,
        subject=label_of(find.case),
        returns=find.returns,
        before=[call.api.label for call in made[:-1]],
        options={
            p.name: spell(c.args[p.name])
            for c in made
            for p in c.api.params
            if not p.required and p.name in c.args and "*" not in p.style
        },
        variables=names,
        documented=find.documented,
        reaches=sorted(find.hit & explorer.goals, key=str),
        kills=sorted(find.kills),
    )
