"""One round of the search: take up the last round's state, search, confirm what was found, and choose the tests."""

from __future__ import annotations

import json
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any, Callable, Iterable, Iterator

from ..plugin.conditions import shift_clock
from .branches import Explorer
from .cases import Call, Ref, calls, is_plain, label_of, spell
from .catalogue import Catalogue
from .confirm import confirm_finds
from .constants import with_constants
from .guard import guard, real_exit
from .reasons import untested
from .request import ANSWER, Answer, Goal, Test
from .runner import Runner
from .state import Find, State
from .workers import gather, worker_errors

_CONFIRMING_SECONDS = 10.0  # at most; it usually takes under a second
_SHRINKING_SHARE = 0.25  # the share of a round that is kept for shrinking
_OVERTIME = 3.0  # for shrinking, since any round may be the last
_MOST_EXAMPLES = 8  # for one function


def main(request: Any) -> None:
    began = monotonic()
    if "offset" in request:
        shift_clock(request["offset"])
    guard.install(request["stage"])
    folder = tempfile.mkdtemp()
    is_round = "tests" not in request
    paths: list[str] = request["paths"] if is_round else []  # nothing is measured of tests that are only run
    runner = Runner(Catalogue(request["stage"], paths, request["modules"], request["sources"], listed=is_round), folder)
    if not is_round:
        sys.argv[0] = "another-name"
        Path(request["note"]).write_text(json.dumps(_passing(runner, request["tests"])))
    else:
        Path(request["folder"], ANSWER).write_text(json.dumps(_round(runner, request, began)))
    shutil.rmtree(folder, ignore_errors=True)
    guard.complain("\n".join(worker_errors[:3]))
    real_exit(0)  # the project may have left threads


def _passing(runner: Runner, tests: list[Any]) -> list[str]:
    def work(_job: object) -> Iterator[str]:
        random.seed()
        failed = {text for text, lines in tests if not runner.holds(lines)}
        yield from (text for text, lines in reversed(tests) if runner.holds(lines) and text not in failed)

    return list(gather([None], work, _CONFIRMING_SECONDS, monotonic() + 1))


def _round(runner: Runner, request: Any, began: float) -> Answer:
    state = State.loads(request["state"])
    catalogue = runner.catalogue
    end = max(began + request["seconds"], monotonic() + request["seconds"] / 2)  # importing can take long
    for module in catalogue.imported_sources():
        for name, value in list(vars(module).items()):
            if not name.startswith("__"):
                catalogue.atoms["*"].add(value)
    explorer = Explorer(runner, state, map(tuple, request["goals"]))
    explorer.load_seeds(request, request["stage"], (monotonic() + end) / 2)
    if request["mutants"] is None:
        chosen = _cover(explorer, request, end)
    else:
        from .mutants import MutantSearch

        idle = state.idle
        state.idle = 0.0
        explorer.explore(monotonic() + (end - monotonic()) * (0.2 if state.epochs else 0.5))
        mutant_search = MutantSearch(explorer, request["mutants"])
        state.idle = idle
        mutant_search.search(end)
        killers = [find for find in state.pending if find.kills]
        confirm_finds(runner, state, killers, request, end + _CONFIRMING_SECONDS)
        if killers:
            mutant_search.credit(end + _CONFIRMING_SECONDS)
        chosen = _chosen(list(state.confirmed.values()), lambda find: find.kills, examples=False)
    state.pending = [find for find in state.pending if request["mutants"] and find.documented and not find.kills]
    state.rounds += 1
    reached = {goal for find in chosen for goal in find.hit}
    return Answer(
        tests=[_test(find, explorer, request["mutants"] or []) for find in chosen],
        suspects=list(state.suspects.values()),
        runs=state.runs,
        idle=state.idle,
        unloaded=catalogue.unloaded,
        avoided=untested(catalogue, state, explorer.goals, reached) if request["mutants"] is None else {},
        state=state.dumps(),
    )


def _cover(explorer: Explorer, request: Any, end: float) -> list[Find]:
    state = explorer.state
    is_of_target = explorer.runner.catalogue.is_of_target

    def choice(*groups: Iterable[Find]) -> list[Find]:
        finds = {find.text: find for find in chain(*groups) if find.text not in state.rejected}
        # An example of another module is wanted only for what no call of the target reaches.
        direct = [find for find in finds.values() if is_of_target(calls(find.case)[-1].api)]
        reached = {goal for find in direct for goal in _gain(find, explorer.goals)}
        for text, find in list(finds.items()):
            if find.documented and find not in direct and find.hit & explorer.goals <= reached:
                del finds[text]
        return _chosen(list(finds.values()), lambda find: _gain(find, explorer.goals), examples=True)

    def all_finds() -> list[Find]:
        return choice(state.best.values(), state.pending, state.confirmed.values())

    explorer.explore(end - (end - monotonic()) * _SHRINKING_SHARE)
    explorer.shrink_finds([find for find in set(state.best.values()) if find.garbled], (monotonic() + end) / 2)
    for _ in range(2):
        explorer.shrink_finds(all_finds(), end + _OVERTIME)
    explorer.shrink_finds([find for find in set(state.best.values()) if find.garbled], end)
    for _ in range(2):  # others may stand in for those that are rejected
        confirm_finds(explorer.runner, state, all_finds(), request, end + _CONFIRMING_SECONDS)
    for goal, find in list(state.best.items()):
        if find.text in state.rejected or goal not in state.confirmed.get(find.text, find).hit:
            del state.best[goal]
    return choice(state.confirmed.values())


def _gain(find: Find, goals: set[Goal]) -> frozenset[Goal]:
    """What a test is worth having for."""
    if find.garbled or find.misfits > 1:
        return frozenset()
    if find.slight or find.is_poor:
        return frozenset(goal for goal in find.hit & goals if goal[2] is not None)
    return find.hit & goals


def _chosen(finds: list[Find], gain: Callable[[Find], Any], *, examples: bool) -> list[Find]:
    """Each has a gain that no other has. A function's documented examples stay together, as one test."""
    kept: list[Find] = []
    known: set[Any] = set()
    groups: dict[str, list[Find]] = {}
    for find in sorted(finds, key=lambda find: find.cost):
        if examples and find.documented:
            key = label_of(find.case) if len(find.case) == 1 else find.text
            groups.setdefault(key, []).append(find)
    for group in groups.values():
        useful: list[Find] = []
        for find in group:
            if gain(find) - known:
                useful.append(find)
            known |= gain(find)
        spare = [find for find in group if find not in useful and useful and _shape(find) == _shape(useful[0])]
        kept += useful + spare[: max(_MOST_EXAMPLES - len(useful), 0)]
    rest = [find for find in finds if gain(find) - known]
    rest.sort(key=lambda find: -find.cost)
    counts: Counter[Any] = Counter()
    for find in rest:
        counts.update(gain(find) - known)
    for find in rest:
        gains = gain(find) - known
        if all(counts[each] > 1 for each in gains):
            counts.subtract(gains)
        else:
            kept.append(find)
    return sorted(kept, key=lambda find: find.cost)


def _shape(find: Find) -> str:
    return re.sub(r"\\x02.*?\\x03", "", repr(find.lines))


def _class_made_by(call: Call) -> str:
    """Empty if that is not known."""
    api = call.api
    if api.returns and api.returns[0][0] == "class":
        return api.returns[0][1].rpartition(":")[2]
    if api.form == "function" and api.label[:1].isupper():
        return api.label.partition(".")[0]
    return ""


def _options(made: list[Call]) -> dict[str, str]:
    options: dict[str, str] = {}
    for call in made:
        for param in call.api.params:
            if param.name in call.args and not is_plain(call, param) and "*" not in param.style:
                options[param.name] = spell(call.args[param.name])
            elif param.style == "**":
                options.update({name: spell(value) for name, value in call.args.get(param.name, {}).items()})
    return options


def _subject(find: Find, call: Call) -> str:
    """A method goes by the class of the object in hand, which may be another than it was first seen on."""
    kind: Any = find.live.get(call.receiver.number, ("",)) if call.receiver else ("",)
    if kind[0] != "class":
        return call.api.label
    return f"{kind[1].rpartition(':')[2]}.{call.api.label.rpartition('.')[2]}"


def _test(find: Find, explorer: Explorer, mutants: list[Any]) -> Test:
    catalogue = explorer.runner.catalogue
    aims = [(mutant["path"], mutant["line"]) for mutant in mutants if mutant["id"] in find.kills]
    made = calls(find.case)
    at = max((at for at, call in enumerate(made) if catalogue.is_of_target(call.api)), default=len(made) - 1)
    if find.lines[-1].get("check") == "raises":
        at = len(made) - 1
    names: dict[str, str] = {}
    for number, value in find.case:
        if type(value) is Call:
            names[f"v{number}"] = _class_made_by(value)
    for call in made:
        for name, value in call.args.items():
            if type(value) is Ref and not names.get(spell(value)):
                names[spell(value)] = name
        if call.receiver and not names.get(spell(call.receiver)):
            owner = call.api.label.partition(".")[0]
            names[spell(call.receiver)] = {"list": "items", "wrapper": "wrapped"}.get(owner, owner)
    return Test(
        lines=with_constants(find, catalogue, aims),
        subject=_subject(find, made[at]),
        given=list(made[at].args),
        returns=find.returns,
        before=[call.api.label for call in made[:at]],
        after=[call.api.label for call in made[at + 1 :]],
        options=_options(made),
        variables=names,
        documented=find.documented,
        is_ordinary=explorer.judge.stands_alone(find),
        reaches=sorted(find.hit & explorer.goals, key=str),
        kills=sorted(find.kills),
        aims=aims,
    )
