"""Outside Python there is no trace. What a test calls shows when those functions are made to throw."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ....policies.evidence import Evidence
from ....policies.facts import CaseResult, Failure
from ....policies.gates.dependence import Dependence, Reliance, sound_reds
from ....policies.gates.work import Reach
from ....policies.paths import language_of
from ....policies.symptoms import is_certain_slip, is_slip, mentions, missing_name, quotes_failure, undefined_names
from ...code.languages import parsed, source_at
from ..project import Project
from .cosmetic import may_alter_behaviour
from .statuses import Statuses

_LABEL = "redfirst trapped"
_MORE_RUNS = 2  # with the first run on the old source, the test has then failed three times


def reach(project: Project, evidence: Evidence) -> dict[str, Reach]:
    """A test that fails the same way when the whole project throws never called it."""
    failed = [result for result in evidence.runs[0].results if _is_open(result, evidence.report)]
    if not failed:
        return {}
    workspace = project.workspace
    paths = {result.id.partition("::")[0] for result in failed}
    if all(map(language_of, paths)):
        read = (parsed(path, project.codebase.text(path).encode()) for path in project.codebase.modules.values())
        files = {
            source.path: source.trapped(lambda _: True, _LABEL) for source in read if source and source.definitions
        }
    else:
        suffixes = {PurePosixPath(path).suffix for path in paths}
        sources = (path for path in project.codebase.files if workspace.classes.of(path) == "source")
        files = {path: b"" for path in sources if PurePosixPath(path).suffix in suffixes}
    tree = workspace.overwrite(evidence.tree, files)
    run = Statuses(project.run(tree, [result.id for result in failed], "reach"))
    found: dict[str, Reach] = {}
    for result in failed:
        if run[result.id] == "failed" and _failure_key(run.failure(result.id)) == _failure_key(result.failure):
            found[result.id] = "none"
        else:
            # It may have stopped before the test began, and an emptied file shows only that it is needed.
            ran = run[result.id] in ("passed", "failed") and all(map(language_of, paths))
            found[result.id] = "calls" if ran else "unsure"
    return found


def _is_open(result: CaseResult, report: str) -> bool:
    """Whether the failure leaves the question to be asked."""
    if result.status != "failed" or (failure := result.failure) is None:
        return False
    lacks_a_name = is_slip(failure) and mentions(report, missing_name(failure) or "")
    judged_as_slip = (is_certain_slip(failure) or lacks_a_name) and not quotes_failure(report, failure)
    return not judged_as_slip and all(frame.origin != "source" for frame in failure.frames)


def _failure_key(failure: Failure | None) -> object:
    """Addresses and times differ from run to run."""
    return failure and (failure.kind, failure.type, re.sub(r"@[\da-f]+|[\d.]{7,}", "", failure.message))


@dataclass
class _Fix:
    """The functions that a fix changes or adds, by file and the offset at which each starts."""

    changed: dict[str, set[int]] = field(default_factory=dict[str, set[int]])
    added: dict[str, set[int]] = field(default_factory=dict[str, set[int]])
    alters_data: bool = False  # or a file that cannot be read


def dependence(project: Project, evidence: Evidence) -> Dependence:
    tests, old = evidence.frozen_tests, evidence.red_tree
    if not tests or old is None:
        return Dependence(tree=evidence.tree)
    first = Statuses(project.seen(old, tests) or project.run(old, tests, "old source", old_source=True))
    repeats = _MORE_RUNS if evidence.whole else 0
    more = [Statuses(project.run(old, tests, "old source", old_source=True)) for _ in range(repeats)]
    fix = _fix(project, old, evidence.tree)
    callers = _callers(project, evidence.tree, fix.changed, tests)
    found: list[Reliance] = []
    for test in tests:
        failure = first.failure(test)
        shape = evidence.shapes.get(test)
        loaded = failure is None or failure.type not in ("CompileError", "ModuleNotFound", "BuildStopped")
        loaded = first[test] != "unloadable" and (loaded or bool(failure and failure.frames))
        if test in callers:
            executes = True
        elif fix.alters_data or not fix.changed:
            executes = None
        else:
            executes = False
        found.append(
            Reliance(
                id=test,
                missing=missing_name(failure) if failure and is_slip(failure) else None,
                checks=shape is None or bool(set(shape.checks) - {"constant"}),
                on_decoy=tuple(run[test] for run in (first, *more)),
                bystander=not loaded and not _is_to_blame(project, evidence.tree, test, failure),
                executes=executes,
                failure=failure,
            )
        )
    bystanders = [test.id for test in found if test.bystander]
    if bystanders and not sound_reds(Dependence(tree=evidence.tree, tests=tuple(found))):
        # It may use a new module's functions under other names, or through a helper.
        users = _callers(project, evidence.tree, fix.added, bystanders, in_body=True)
        for index, test in enumerate(found):
            if test.id in users:
                found[index] = test.model_copy(update={"bystander": False})
    return Dependence(tree=evidence.tree, tests=tuple(found))


def _fix(project: Project, old: str, new: str) -> _Fix:
    fix = _Fix()
    workspace = project.workspace
    for change in workspace.changes(old, new):
        if not may_alter_behaviour(workspace, change, old, new):
            continue
        before, after = (source_at(workspace, tree, change.path) for tree in (old, new))
        if before is None or after is None or not (before.is_sound and after.is_sound):
            fix.alters_data = True
            continue
        then = {(found.qualname, before.essence(found.node)) for found in before.definitions}
        names = {name for name, _ in then}
        edited = [x for x in after.definitions if x.body and (x.qualname, after.essence(x.node)) not in then]
        for places, found in ((fix.changed, edited), (fix.added, [x for x in edited if x.qualname not in names])):
            if found:
                places[change.path] = {definition.node.start_byte for definition in found}
        was = before.outline()
        now = after.outline()
        grown = len(after.definitions) - len(before.definitions)
        fix.alters_data |= bool(was - now) or len(now - was) > grown
    return fix


def _callers(
    project: Project, tree: str, places: dict[str, set[int]], tests: Sequence[str], *, in_body: bool = False
) -> set[str]:
    """The tests that stop passing when these functions throw."""
    files: dict[str, bytes] = {}
    for path, starts in places.items():
        if source := source_at(project.workspace, tree, path):
            files[path] = source.trapped(lambda found, starts=starts: found.node.start_byte in starts, _LABEL)
    if not files:
        return set()
    run = Statuses(project.run(project.workspace.overwrite(tree, files), tests, "sabotage"))
    if in_body:
        return {test for test in tests if run[test] == "failed"}
    return {test for test in tests if run[test] != "passed"}


def _is_to_blame(project: Project, tree: str, test: str, failure: Failure | None) -> bool:
    """Whether this test is why its file did not load. With no syntax to read, it gets the benefit of the doubt."""
    path, _, name = test.partition("::")
    source = source_at(project.workspace, tree, path)
    found = source.test_named(name) if source else None
    if source is None or found is None or failure is None:
        return source is None
    lines = {int(line) for line in re.findall(rf"{re.escape(path)}[:(](\d+)", failure.message)}
    within = any(found.node.start_point.row < line <= found.node.end_point.row + 1 for line in lines)
    return within or not source.read(found).names.isdisjoint(undefined_names(failure))
