"""Finds out why each red test turned green: by what the fix does, or only by its text and names."""

import re
from collections.abc import Mapping, Sequence

from ....policies.evidence import Evidence
from ....policies.facts import CaseResult, Change, Failure
from ....policies.gates.app import only_on_the_app
from ....policies.gates.dependence import Dependence, Reliance, sound_reds
from ....policies.symptoms import is_slip, missing_name
from ..project import Project
from . import decoy
from .cosmetic import may_alter_behaviour
from .edits import Edits
from .statuses import Statuses

_DECOY_RUNS = 2  # with the run on the old source, the test has then failed three times


def dependence(project: Project, evidence: Evidence) -> Dependence:
    if not evidence.frozen_tests or evidence.red_tree is None:
        return Dependence(tree=evidence.tree)
    workspace = project.workspace
    old = evidence.red_tree
    new = evidence.tree
    changes = [change for change in workspace.changes(old, new) if change.kind == "source"]
    edits = Edits.between(workspace, old, new, [c for c in changes if may_alter_behaviour(workspace, c, old, new)])
    red = Statuses(
        project.seen(old, evidence.frozen_tests)
        or project.run(old, evidence.frozen_tests, "old source", old_source=True)
    )
    missing = {test: _missing(red.failure(test)) for test in evidence.frozen_tests}
    unseen = edits.functions - _entered(edits, evidence.runs[0].results)
    found = Dependence(tree=new, untested=() if only_on_the_app(evidence) else tuple(sorted(unseen)))
    # One sound test is enough, and the decoy with no new names is the surer one.
    lacking_no_name = [test for test in missing if not missing[test]]
    lacking_a_name = [test for test in missing if missing[test]]
    for group in (lacking_no_name, lacking_a_name):
        if group and not sound_reds(found):
            tests = _on_decoy(project, evidence, changes, {test: missing[test] for test in group}, red)
            found = found.model_copy(
                update={"tests": (*found.tests, *_with_execution(project, evidence, edits, tests))}
            )
    return found


def _missing(failure: Failure | None) -> str | None:
    return missing_name(failure) if failure and is_slip(failure) else None


def _entered(edits: Edits, results: Sequence[CaseResult]) -> set[str]:
    return {function for result in results for function in edits.entered_by(result)}


def _on_decoy(
    project: Project, evidence: Evidence, changes: Sequence[Change], missing: dict[str, str | None], red: Statuses
) -> list[Reliance]:
    workspace = project.workspace
    traced = Statuses(evidence.runs[0])
    files: set[str] = set()
    for test in missing:
        if missing[test]:
            test_file = test.partition("::")[0]
            files.update(path for path in (test_file, red.broken_by(test)) if path)
    texts = b"\n".join(workspace.read(evidence.tree, path) or b"" for path in files).decode(errors="replace")
    # A test can also ask for a name as a string, and so fail on an assertion for lack of it.
    quoted: list[str] = []
    for test in missing:
        if test in evidence.shapes:
            quoted += evidence.shapes[test].literals
    wanted = {*re.findall(r"\w+", texts), *filter(None, missing.values()), *filter(str.isidentifier, quoted)}
    made = decoy.build(workspace, red.run.tree, evidence.tree, changes, wanted)
    scope = evidence.scope or list(missing)
    times = _DECOY_RUNS if evidence.whole else 1
    runs = [Statuses(project.run(made.tree, scope, "decoy", old_source=True)) for _ in range(times)]
    found: list[Reliance] = []
    for test, name in missing.items():
        shape = evidence.shapes.get(test)
        result = traced.results.get(test)
        # A name that is missing when the file is imported hides what each of its tests really lacks.
        still = _missing(runs[0].failure(test)) or name in made.hollow or runs[0][test] == "passed"
        aliased = bool(shape and result and result.calls and name in made.aliases & set(shape.calls))
        # `hasattr` asks for a name, and fails on an assertion.
        asked = [text for text in shape.literals if text in made.aliases | made.hollow] if shape else []
        if name is None and asked and runs[0][test] == "passed":
            name = asked[0]
        found.append(
            Reliance(
                id=test,
                missing=name if still else None,
                is_unused=bool(name and still and name in made.aliases and _is_unused(project, evidence.tree, name)),
                checks=shape is None or bool(set(shape.checks) - {"constant"}),
                on_decoy=tuple(run[test] for run in runs),
                calls_alias=aliased,
                failure=red.failure(test),
            )
        )
    return found


def _is_unused(project: Project, tree: str, name: str) -> bool:
    workspace = project.workspace
    word = re.compile(rf"\b{re.escape(name)}\b".encode())
    paths = [path for path in workspace.grep(tree, name) if workspace.classes.of(path) == "source"]
    return sum(len(word.findall(workspace.read(tree, path) or b"")) for path in paths) == 1


def _statuses(results: Mapping[str, CaseResult], test: str) -> set[str]:
    """Of the app's answers to a test. Paths may hold random ids."""
    return {answer.rpartition(" ")[2] for answer in results[test].answers} if test in results else set()


def _with_execution(project: Project, evidence: Evidence, edits: Edits, tests: list[Reliance]) -> list[Reliance]:
    """The trace is blind to imports and child processes, so a test that it clears of nothing is tried by sabotage."""
    traced = Statuses(evidence.runs[0]).results
    seen = {test.id for test in tests if test.id in traced and edits.entered_by(traced[test.id])}
    candidates = set(sound_reds(Dependence(tree=evidence.tree, tests=tuple(tests))))
    unsure = {
        test
        for test in candidates
        if edits.alters_data or not edits.functions or (edits.adds_data and test in traced and traced[test].calls)
    }
    executes: dict[str, bool | None] = {}
    if not candidates or candidates & (seen | unsure):
        for test in tests:
            if test.id in seen:
                executes[test.id] = True
            elif test.id in unsure:
                executes[test.id] = None
            else:
                executes[test.id] = False
    else:
        run = Statuses(project.run(edits.sabotaged(project.workspace, evidence.tree), sorted(candidates), "sabotage"))
        # An app answers a sabotaged call with an error page, which a test that a secret stays hidden accepts.
        for test in tests:
            answers_differ = _statuses(run.results, test.id) != _statuses(traced, test.id)
            executes[test.id] = run[test.id] != "passed" or answers_differ
    return [test.model_copy(update={"executes": executes[test.id]}) for test in tests]
