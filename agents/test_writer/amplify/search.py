"""Chooses the tests to start from, runs the search in the sandbox, and writes its finds as tests."""

import ast
import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any

from ....policies.events import Noted
from ....policies.facts import Fact
from ....policies.gates.results import family, file_of
from ....policies.mutants import Mutant
from ....policies.wording import counted
from ....sandbox.backends.protocol import Completed
from ....sandbox.guest.amplify.request import Find
from ....sandbox.guest.unit.request import Goal
from ...code.codebase import Symbol
from ...code.syntax import Function, functions_in
from ...executor.strength import Coverage, Spot
from ...job import Job
from .names import name_for
from .render import render

_MOST_HOSTS = 40
_HOSTS_FOR_A_FUNCTION = 3
_HOSTS_FROM_A_FILE = 3
_MOST_NAMED = 4
_LEAST_SECONDS = 2.0


class Written(Fact):
    """One new test function or method, and its place, as `add_tests` takes them."""

    path: str
    inside: str
    after: str
    name: str
    code: str
    subject: str
    host: str  # the old test that it came from
    is_indirect: bool  # it reaches its subject through an endpoint, a command or another function
    reaches: tuple[Goal, ...]
    kills: tuple[str, ...]


class Amplified(Fact):
    tests: tuple[Written, ...] = ()
    left: dict[str, str] = {}  # why a function got no test


def can_amplify(before: Coverage) -> bool:
    return bool(before.by_test)


def amplify(
    job: Job,
    paths: Sequence[str],
    before: Coverage,
    goals: Collection[Spot],
    seconds: float,
    mutants: Sequence[Mutant] = (),
) -> Amplified:
    wanted = [*goals, *(Spot(mutant.path, mutant.line) for mutant in mutants)]
    functions = _functions_with(job, paths, wanted)
    parts = max(min(job.executor.runs_at_once, len(functions)), 1)
    request = {
        "paths": list(paths),
        "tests": _hosts(job, paths, before, functions),
        "spared": [],
        "seconds": max(seconds - 1, _LEAST_SECONDS),
        "seconds_a_test": before.seconds_a_test * parts,
        "goals": [(spot.path, spot.line, spot.to and max(spot.to, -1)) for spot in goals],
        "mutants": [mutant.model_dump(exclude={"old", "operator"}) for mutant in mutants],
        "sources": list(job.codebase.modules.values()),
    }
    purpose = "vary the suite's tests"
    tree = job.workspace.base_tree
    answers = job.executor.call_side_by_side(tree, "amplify.main", request, parts, purpose=purpose, seconds=seconds + 2)
    messages = [message for done, answer in answers for message in _read(job, done, answer)]
    ends = [message for message in messages if message["kind"] == "searched"]
    tests = _written(job, _needed([message["find"] for message in messages if message["kind"] == "find"]))
    if trials := sum(end["trials"] for end in ends):
        job.record(Noted(text=f"{trials:,} variations of the suite's tests gave {counted(len(tests), 'new test')}."))
    tested = {test.subject for test in tests}
    return Amplified(
        tests=tests, left={name: why for end in ends for name, why in end["left"].items() if name not in tested}
    )


def _read(job: Job, done: Completed, answer: bytes) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for line in answer.splitlines():
        with suppress(ValueError, TypeError, KeyError):  # the repo's code could have written here too
            message = json.loads(line)
            if message["kind"] != "find" or message["find"].keys() == Find.__annotations__.keys():
                messages.append(message)
    faults = [message["why"] for message in messages if message["kind"] == "fault"]
    if faults or done.exit_code:
        last_line = (faults[0] if faults else done.stderr).strip().rpartition("\n")[2]
        job.record(Noted(text=f"Varying the suite's tests stopped early: {last_line}"))
    return messages


def _functions_with(job: Job, paths: Sequence[str], wanted: Sequence[Spot]) -> dict[Symbol, set[int]]:
    """Each with its lines that are wanted."""
    found: dict[Symbol, set[int]] = {}
    for symbol in (symbol for path in paths for symbol in job.codebase.symbols(path)):
        lines = range(symbol.line, symbol.end_line + 1)
        missed = {spot.line for spot in wanted if spot.path == symbol.path and spot.line in lines}
        if missed and symbol.kind not in ("class", "variable"):
            found[symbol] = missed
    return found


def _hosts(job: Job, paths: Sequence[str], before: Coverage, wanted: dict[Symbol, set[int]]) -> list[str]:
    """For each function, the tests that get furthest in it; then others of the nearest files, for their set-up."""
    symbols = [symbol for path in paths for symbol in job.codebase.symbols(path) if symbol.kind != "variable"]
    ranked: list[list[str]] = []
    for symbol, missed in wanted.items():
        ranked.append(_furthest(before, symbol.path, range(symbol.line, symbol.end_line + 1), missed))
    nearest = job.codebase.nearest_tests([symbol for symbol in symbols if "." not in symbol.qualname][:40], limit=4)
    reaching = Counter(file_of(test) for test, spots in before.by_test.items() if spots)
    files = dict.fromkeys([*(file for file, _ in reaching.most_common(4)), *nearest, *map(file_of, before.by_test)])
    for file in list(files)[:6]:
        own = _one_case_each(sorted(test for test in before.by_test if file_of(test) == file))
        functions = functions_in(job.workspace, job.workspace.base_tree, file)
        ranks = {
            test: (bool(before.by_test[test]), _set_up_in(functions.get(family(test).partition("::")[2])))
            for test in own
        }
        ranked.append(sorted(own, key=ranks.__getitem__, reverse=True)[:_HOSTS_FROM_A_FILE])
    in_turns = [test for test in chain(*zip_longest(*ranked)) if test]
    return list(dict.fromkeys(in_turns))[:_MOST_HOSTS]


def _set_up_in(test: Function | None) -> int:
    """How many things it makes and names, up to the number that a short test can have."""
    return min(sum(isinstance(node, ast.Assign) for node in test.body), _MOST_NAMED) if test else 0


def _furthest(before: Coverage, path: str, lines: range, missed: set[int]) -> list[str]:
    """Each comes to a line with a missed branch that the others do not, or failing that enters the function."""
    reached: dict[str, set[int]] = {}
    for test, spots in sorted(before.by_test.items()):
        if inside := {spot.line for spot in spots if spot.path == path and spot.line in lines}:
            reached[test] = inside
    chosen: list[str] = []
    left = set(missed)
    while reached and len(chosen) < _HOSTS_FOR_A_FUNCTION and (not chosen or any(left & r for r in reached.values())):
        best = max(
            reached, key=lambda test: (len(reached[test] & left), len(reached[test]), -len(before.by_test[test]))
        )
        left -= reached.pop(best)
        chosen.append(best)
    return chosen


def _one_case_each(tests: Sequence[str]) -> list[str]:
    first: dict[str, str] = {}
    for test in tests:
        first.setdefault(family(test), test)
    return list(first.values())


def _needed(finds: list[Find]) -> list[Find]:
    """A later find often takes in an earlier one, which the gate would then refuse."""
    counts = Counter(tuple(goal) for find in finds for goal in find["reaches"])
    kept: list[Find] = []
    for find in finds:
        goals = [tuple(goal) for goal in find["reaches"]]
        if find["kills"] or any(counts[goal] == 1 for goal in goals):
            kept.append(find)
        else:
            counts.subtract(goals)
    return kept


def _written(job: Job, finds: list[Find]) -> tuple[Written, ...]:
    tests: list[Written] = []
    counts = Counter(tuple(goal) for find in finds for goal in find["reaches"])
    for find in sorted(finds, key=lambda find: (find["entry"] or find["subject"], len(find["changes"]))):
        path, _, host = family(find["host"]).partition("::")
        functions = functions_in(job.workspace, job.workspace.base_tree, path)
        inside, _, after = host.rpartition("::")
        taken = {name.rpartition("::")[2] for name in functions} | {test.name for test in tests if test.path == path}
        own = [goal for goal in find["reaches"] if counts[tuple(goal)] == 1]
        name = name_for(find, own, job.codebase.text, taken)
        if not name or host not in functions:
            continue
        with suppress(SyntaxError):  # the sandbox's Python may be newer than this one
            code = render(find, name, functions[host], job.codebase.text(path))
            reaches = tuple((goal[0], goal[1], goal[2]) for goal in find["reaches"])
            about = {"subject": find["subject"], "reaches": reaches, "kills": tuple(find["kills"])}
            about |= {"host": family(find["host"]), "is_indirect": bool(find["entry"])}
            tests.append(
                Written.model_validate(
                    {"path": path, "inside": inside, "after": after, "name": name, "code": code, **about}
                )
            )
    return tuple(tests)
