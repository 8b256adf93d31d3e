"""Puts the chosen tests in the workspace, and keeps them for the attempts that follow."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pydantic import JsonValue, model_validator

from ....policies.facts import Fact
from ....policies.gates.red import REPEATS
from ....policies.mutants import Mutant
from ....sandbox.guest.unit.request import Suspect, Test
from ...code.source import Source
from ...code.text import EditError
from ...job import GiveUp, Job, Left, Proposal
from .. import suspects
from .join import Addition, additions_for, joined, names_in, with_distinct_classes, with_free_names
from .names import snake
from .places import Place
from .render import Function, functions, render

_NOTES = "found.json"
_MOST_SUSPECTS = 3
_PINNED = "The expected values were recorded from the code: they pin today's behaviour, which may not be intended."
_DOCUMENTED = 'Tests named "as_documented" check examples from the documentation. In the others, '
# By the kind of a suspect's last check: what its test is named for, and what its title says.
_PROMISES_AND_FAULTS = {
    "==": ("matches its documented example", "contradicts its documented example"),
    "isinstance": ("returns its hinted type", "returns another type than its hint"),
}
_CRASH = ("does not crash", "crashes on input of its hinted types")


class Found(Fact):
    version: int = 2
    summary: str
    tests: list[JsonValue] = []  # of the search for inputs
    places: dict[str, Place] = {}  # for those, by `owner_of`; "" stands for any other
    additions: tuple[Addition, ...] = ()  # tests that are written already
    mutants: tuple[Mutant, ...] = ()
    left: Left | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_earlier_versions(cls, stored: Any) -> Any:
        """They had comments on mutants. Version 1 had one new file for all its tests."""
        stored = {key: value for key, value in stored.items() if key != "comments"}
        if stored.get("version") != 1:
            return stored
        place = {key: stored[key] for key in ("path", "title", "style")}
        rest = {key: stored[key] for key in ("summary", "tests")}
        return {**rest, "places": {"": place}, "mutants": tuple(stored["mutants"])}


class Origin(NamedTuple):
    """What a test function was made from."""

    name: str  # for `without`
    is_for_mutants: bool


def owner_of(test: Test) -> str:
    """The top-level definition that it is about."""
    return test["subject"].partition(".")[0]


def propose(job: Job, found: Found) -> Proposal | GiveUp:
    """Without the tests that the feedback names."""
    job.notes.mkdir(parents=True, exist_ok=True)
    (job.notes / _NOTES).write_text(found.model_dump_json(), encoding="utf-8")
    tree, tests = laid_out(job, found, _tests_named_in(job.feedback))
    job.workspace.restore(tree)
    if not tests:
        return GiveUp(reason="Every test that the search found was sent back.", left=found.left)
    documented = any("as_documented" in test for test in tests)
    caveat = _DOCUMENTED + _PINNED[0].lower() + _PINNED[1:] if documented else _PINNED
    return Proposal(summary=found.summary, tests=tuple(tests), mutants=found.mutants, caveat=caveat, left=found.left)


def laid_out(job: Job, found: Found, leaving_out: Collection[str] = ()) -> tuple[str, dict[str, Origin]]:
    """The tree with the tests, and their ids."""
    additions, new_files = _arranged(job, found)
    files: dict[str, bytes] = {}
    tests: dict[str, Origin] = {}
    for place, members in new_files.items():
        if own := [function for function in members if function.name not in leaving_out]:
            files[place.path], ids = _new_file(job, place, own)
            tests |= dict(zip(ids, map(_origin, own), strict=True))
    for path, group in additions.items():
        if kept := {addition: origin for addition, origin in group.items() if addition.name not in leaving_out}:
            start = files.get(path) or job.workspace.read(job.start_tree, path)
            heading = "" if start else f'"""{next(iter(kept)).title}"""\n\n'
            files[path] = heading.encode() + joined(Source.from_bytes(path, start or b""), list(kept)).to_bytes()
            tests |= {addition.id: origin for addition, origin in kept.items()}
    return job.workspace.overwrite(job.start_tree, files) if files else job.start_tree, tests


def without(job: Job, found: Found, origins: Collection[str]) -> Found:
    grouped = _functions(job, found)
    tests = [test for function in grouped if function.name not in origins for test in function.tests]
    additions = tuple(addition for number, addition in enumerate(found.additions) if str(number) not in origins)
    return found.model_copy(update={"tests": tests, "additions": additions})


def _functions(job: Job, found: Found) -> list[Function]:
    """Under names that the files which they join do not have yet."""
    joined_files = {place.existing for place in found.places.values() if place.existing}
    taken = {name for path in joined_files for name in names_in(Source.read(job.workspace, job.start_tree, path))}
    return functions(found.model_dump()["tests"], job.codebase.text, taken)


def _origin(function: Function) -> Origin:
    return Origin(function.name, any(test["kills"] for test in function.tests))


def _arranged(job: Job, found: Found) -> tuple[dict[str, dict[Addition, Origin]], dict[Place, list[Function]]]:
    """The tests for each existing file and for each new one, under names that are the same on every attempt."""
    additions = [(each, Origin(str(number), bool(each.kills))) for number, each in enumerate(found.additions)]
    by_owner: dict[str, list[Function]] = {}
    for function in _functions(job, found):
        by_owner.setdefault(owner_of(function.tests[0]), []).append(function)
    paths = {each.path for each in found.additions} | {place.existing for place in found.places.values()}
    sources = {path: Source.read(job.workspace, job.start_tree, path) for path in sorted(paths) if path}
    new_files: dict[Place, list[Function]] = {}
    for owner, group in by_owner.items():
        place = found.places.get(owner) or found.places[""]
        if joining := _joining(job, sources, place, owner, group):
            additions += zip(joining, map(_origin, group), strict=True)
        else:
            new_files.setdefault(place.model_copy(update={"existing": ""}), []).extend(group)
    taken = {function.name for group in new_files.values() for function in group}
    by_file: dict[str, dict[Addition, Origin]] = {}
    for path, source in sources.items():
        own = [(addition, origin) for addition, origin in additions if addition.path == path]
        holders = [_holder(place) for place in new_files if place.path == path]
        apart = with_distinct_classes([addition for addition, _ in own], holders)
        renamed = with_free_names(source, apart, taken)
        by_file[path] = dict(zip(renamed, (origin for _, origin in own), strict=True))
        taken.update(addition.name for addition in renamed)
    return by_file, new_files


def _joining(
    job: Job, sources: Mapping[str, Source], place: Place, owner: str, group: Sequence[Function]
) -> list[Addition]:
    """Nothing if there is no file to join, or it cannot take these tests."""
    if not place.existing or sources[place.existing].problem:
        return []
    try:
        return additions_for(job.codebase, sources[place.existing], owner, group)
    except EditError:
        return []


def _holder(place: Place) -> str:
    """The class of a new file in unittest's style."""
    return "Test" + snake(PurePosixPath(place.path).stem).removeprefix("test_").title().replace("_", "")


def _new_file(job: Job, place: Place, group: Sequence[Function]) -> tuple[bytes, list[str]]:
    """And the ids of its tests."""
    holder = _holder(place)
    text = render(
        group,
        heading=place.title,
        packages=job.codebase.packages,
        style=place.style,
        holder=holder,
        base_class=job.codebase.base_class,
    )
    prefix = f"{place.path}::{holder}" if place.style == "unittest" else place.path
    return text.encode(), [f"{prefix}::{function.name}" for function in group]


def again(job: Job) -> Proposal | GiveUp | None:
    """On a later attempt, the same tests less those that were objected to. None if there has been no search yet."""
    if not (job.attempt and (job.notes / _NOTES).exists()):
        return None
    found = Found.model_validate_json((job.notes / _NOTES).read_bytes())
    additions, new_files = _arranged(job, found)
    names = {test.name for group in (*additions.values(), *new_files.values()) for test in group}
    newly_named = _tests_named_in(job.feedback[-1:]) - _tests_named_in(job.feedback[:-1])
    if not newly_named & names:
        return GiveUp(reason="The search has nothing else to offer, and the objection names no test to leave out.")
    return propose(job, found)


def _tests_named_in(feedback: Sequence[str]) -> set[str]:
    return set(re.findall(r"\btest_\w+\b(?!\.py|/)", " ".join(feedback)))


def suspect_runs(found: Sequence[Suspect]) -> int:
    """How many runs it takes to report them."""
    return REPEATS * min(len({suspect["subject"] for suspect in found}), _MOST_SUSPECTS)


def report_suspects(job: Job, found: Sequence[Suspect]) -> None:
    by_subject = {suspect["subject"]: suspect for suspect in reversed(found)}
    for subject, suspect in list(reversed(by_subject.items()))[:_MOST_SUSPECTS]:
        promise, fault = _PROMISES_AND_FAULTS.get(suspect["lines"][-1].get("check", ""), _CRASH)
        test = Test(
            lines=suspect["lines"],
            subject=subject,
            before=[],
            returns="",
            options={},
            variables={},
            documented=False,
            reaches=[],
            kills=[],
        )
        function = Function(f"test_{snake(subject)}_{snake(promise)}", (test,))
        source = render([function], heading="", packages=job.codebase.packages)
        suspects.report(job, title=f"{subject} {fault}", why=suspect["why"], test=source)
