"""Puts the chosen tests in the workspace, and keeps them for the attempts that follow."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import JsonValue

from ....policies.facts import Fact
from ....policies.mutants import Mutant
from ....sandbox.guest.unit.request import Suspect, Test
from ...job import GiveUp, Job, Proposal
from .. import suspects
from .names import snake
from .render import Function, Style, functions, render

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
    version: int = 1
    summary: str
    path: str
    title: str
    style: Style
    tests: list[JsonValue]
    comments: dict[str, str] = {}  # by mutant
    mutants: tuple[Mutant, ...] = ()


def place(job: Job, paths: Sequence[str], near: Sequence[str], ending: str = "") -> tuple[str, str, Style]:
    """The new file, what it is about, and its style."""
    modules = [(job.codebase.module_name(path) or PurePosixPath(path).stem).split(".") for path in paths]
    shared = [parts[0] for parts in zip(*modules, strict=False) if len(set(parts)) == 1] or ["project"]
    name = f"{shared[-1]} {ending}"
    if not ending and re.search(r"_\d+(_test)?\.py$", job.codebase.new_test_path(name, near)):
        name += " branches"
    return job.codebase.new_test_path(name, near), ".".join(shared), job.codebase.test_style(near)


def propose(job: Job, found: Found) -> Proposal | GiveUp:
    """Without the tests that the feedback names."""
    job.notes.mkdir(parents=True, exist_ok=True)
    (job.notes / _NOTES).write_text(found.model_dump_json(), encoding="utf-8")
    tests: list[Test] = found.model_dump()["tests"]
    named = _tests_named_in(job.feedback)
    kept = [function for function in functions(tests, job.codebase.text) if function.name not in named]
    job.workspace.restore(job.start_tree)
    if not kept:
        return GiveUp(reason="Every test that the search found was sent back.")
    documented = any(function.tests[0]["documented"] for function in kept)
    note = textwrap.fill(_DOCUMENTED + _PINNED[0].lower() + _PINNED[1:] if documented else _PINNED, 88)
    holder = "Test" + snake(PurePosixPath(found.path).stem).removeprefix("test_").title().replace("_", "")
    source = render(
        kept,
        heading=f"{found.title}\n\n{note}\n",
        packages=job.codebase.packages,
        style=found.style,
        holder=holder,
        base_class=job.codebase.base_class,
        comment=lambda test: next((found.comments[name] for name in test["kills"] if name in found.comments), ""),
    )
    job.workspace.restore(job.workspace.overwrite(job.start_tree, {found.path: source.encode()}))
    prefix = f"{found.path}::{holder}" if found.style == "unittest" else found.path
    return Proposal(
        summary=found.summary, tests=tuple(f"{prefix}::{each.name}" for each in kept), mutants=found.mutants
    )


def again(job: Job) -> Proposal | GiveUp | None:
    """On a later attempt, the same tests less those that were objected to. None if there has been no search yet."""
    if not (job.attempt and (job.notes / _NOTES).exists()):
        return None
    found = Found.model_validate_json((job.notes / _NOTES).read_bytes())
    names = {function.name for function in functions(found.model_dump()["tests"], job.codebase.text)}
    newly_named = _tests_named_in(job.feedback[-1:]) - _tests_named_in(job.feedback[:-1])
    if not newly_named & names:
        return GiveUp(reason="The search has nothing else to offer, and the objection names no test to leave out.")
    return propose(job, found)


def _tests_named_in(feedback: Sequence[str]) -> set[str]:
    return set(re.findall(r"\btest_\w+", " ".join(feedback)))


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
