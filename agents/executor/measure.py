"""The executor's measurements: it takes what the gates need, and stops once one of them settles the matter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...policies.engine import applies, judge, settles
from ...policies.evidence import Evidence
from ...policies.gates.app import only_on_the_app
from ...policies.gates.dependence import sound_reds
from ...policies.gates.gate import Need, Trait
from ...policies.gates.red import REPEATS
from ...policies.gates.registry import GATES, has_trait, known
from ...policies.gates.work import Foreign
from ...policies.paths import language_of
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ..code.shapes import shapes_of
from ..test_writer.performance.revisions import remember_revisions
from .measurements import traps
from .measurements.api import api_breaks
from .measurements.dependence import dependence
from .measurements.details import details
from .measurements.long_runs import start_long_runs
from .measurements.maintenance.history import remember
from .measurements.performance import costs
from .measurements.probes import probes
from .measurements.proof import with_proof
from .measurements.regressions import regressions
from .measurements.reuse import replace_if_stale
from .measurements.runnable import require_runnable_base
from .measurements.settings import changed_settings
from .measurements.suite_changes import suite_changes
from .measurements.witness import witness
from .project import Project

Step = Callable[[Project, Evidence], Evidence]


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """What a measurement may use before any agent works. Later there is only the workspace, which has no history."""

    repository: Repository
    workspace: Workspace
    report: str
    against: str | None  # an earlier revision that the user named
    paths: Sequence[str]  # the code that the report is about, the likeliest first


@dataclass(frozen=True)
class Measurement:
    take: Step  # returns the evidence with its facts added
    outside_python: Step | None = None  # in place of `take`, for other languages
    with_old_source: Step | None = None  # in place of `take`, when a gate has Trait.TRIES_OLD_SOURCE
    prepare: Callable[[Preparation], None] | None = None
    mends_the_suite: bool = False  # failing tests are its subject, so a suite in which none passes is no error


def prepare(gates: Sequence[str], given: Preparation) -> None:
    """Once in a run, for the gates of all its phases."""
    for measurement in _measurements_for(gates):
        if measurement.prepare:
            measurement.prepare(given)


def mends_the_suite(gates: Sequence[str]) -> bool:
    return any(measurement.mends_the_suite for measurement in _measurements_for(gates))


def measure(project: Project, gates: Sequence[str], evidence: Evidence) -> Evidence:
    """A finished change is measured to the end, so that its author sees every finding at once."""
    try:
        if evidence.whole and any(gate.needs == "regressions" for gate in known(gates)):
            start_long_runs(project, evidence.tree)
        measured = _measure(project, gates, evidence)
    finally:
        project.executor.stop_early_runs()
    if project.reused and replace_if_stale(project, measured, allowed=judge(gates, measured).allowed):
        require_runnable_base(project, evidence.tree)
        return _measure(project, gates, evidence)
    return measured


def _measure(project: Project, gates: Sequence[str], evidence: Evidence) -> Evidence:
    if project.codebase.language != "python":
        evidence = _with(evidence, foreign=Foreign())
    taken: set[Need] = set()
    for count, name in enumerate(gates, start=1):
        gate = GATES.get(name)
        if gate and gate.needs not in taken and applies(gate, evidence):
            taken.add(gate.needs)
            step = _step(MEASUREMENTS[gate.needs], project, gates)
            evidence = step(project, evidence)
        if not evidence.whole and _is_refused(gates[:count], evidence):
            break
    return _with_blind_spots(project, evidence)


def _measurements_for(gates: Sequence[str]) -> list[Measurement]:
    needs = {gate.needs for gate in known(gates)}
    return [measurement for need, measurement in MEASUREMENTS.items() if need in needs]


def _step(measurement: Measurement, project: Project, gates: Sequence[str]) -> Step:
    if measurement.outside_python and project.codebase.language != "python":
        return measurement.outside_python
    if measurement.with_old_source and has_trait(gates, Trait.TRIES_OLD_SOURCE):
        return measurement.with_old_source
    return measurement.take


def _is_refused(gates: Sequence[str], evidence: Evidence) -> bool:
    return any(settles(finding) for finding in judge(gates, evidence).findings)


def _with(evidence: Evidence, **facts: object) -> Evidence:
    return evidence.model_copy(update=facts)


def _with_blind_spots(project: Project, evidence: Evidence) -> Evidence:
    """What could not be seen of tests in another language."""
    if evidence.foreign is None:
        return evidence
    tests = [change.path for change in evidence.changes if project.codebase.is_test(change.path)]
    unread = tuple(path for path in tests if not language_of(path))
    unguarded = project.ran_unguarded or any(run.unguarded and run.results for run in evidence.runs)
    return _with(evidence, foreign=evidence.foreign.model_copy(update={"unguarded": unguarded, "unread": unread}))


# The steps. Those that only some skills need import their code late, since it is slow to load.


def _diff(project: Project, evidence: Evidence) -> Evidence:
    return evidence  # the caller has put it there


def _settings(project: Project, evidence: Evidence) -> Evidence:
    return _with(evidence, settings_changes=changed_settings(project.workspace, evidence.tree, evidence.changes))


def _settings_outside_python(project: Project, evidence: Evidence) -> Evidence:
    from ..code.languages import settings

    of_python = changed_settings(project.workspace, evidence.tree, evidence.changes)
    of_others = settings.changed_settings(project.workspace, evidence.tree, evidence.changes)
    return _with(evidence, settings_changes=(*of_python, *of_others))


def _cases(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.cases import case_files

    return _with(evidence, case_files=case_files(project, evidence))


def _run(project: Project, evidence: Evidence) -> Evidence:
    if evidence.runs or not evidence.tests:
        return evidence
    run = project.executor.run_tests(evidence.tree, evidence.tests, purpose="judge", trace=True)
    shapes = shapes_of(project.workspace, evidence.tree, [result.id for result in run.results])
    return _with(evidence, runs=(run,), shapes=shapes)


def _run_outside_python(project: Project, evidence: Evidence) -> Evidence:
    evidence = _run(project, evidence)
    if not evidence.runs:
        return evidence
    return _with(evidence, foreign=Foreign(reach=traps.reach(project, evidence)))


def _witness(project: Project, evidence: Evidence) -> Evidence:
    evidence = _run(project, evidence)
    return _with(evidence, witness=witness(project, evidence))


def _repeats(project: Project, evidence: Evidence) -> Evidence:
    if not evidence.tests:
        return evidence
    evidence = _run(project, evidence)
    runs = list(evidence.runs)
    while len(runs) < REPEATS:
        is_last = len(runs) == REPEATS - 1
        runs.append(project.run(evidence.tree, evidence.tests, "repeat", cold=is_last))
    return _with(evidence, runs=tuple(runs))


def _costs(project: Project, evidence: Evidence) -> Evidence:
    evidence = _repeats(project, evidence)
    return _with(evidence, costs=costs(project, evidence))


def _copy_earlier_revisions(given: Preparation) -> None:
    paths = given.paths[:2]
    remember_revisions(given.repository, given.workspace, against=given.against, report=given.report, paths=paths)


def _proof(project: Project, evidence: Evidence) -> Evidence:
    return with_proof(project, evidence, wants_red=False)


def _proof_with_old_source(project: Project, evidence: Evidence) -> Evidence:
    return with_proof(project, evidence, wants_red=True)


def _dependence(project: Project, evidence: Evidence) -> Evidence:
    return _with(evidence, dependence=dependence(project, evidence))


def _dependence_outside_python(project: Project, evidence: Evidence) -> Evidence:
    return _with(evidence, dependence=traps.dependence(project, evidence))


def _details(project: Project, evidence: Evidence) -> Evidence:
    return _with(evidence, details=details(project, evidence))


def _example(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.example import example

    return _with(evidence, example=example(project, evidence)) if evidence.report else evidence


def _probes(project: Project, evidence: Evidence) -> Evidence:
    """A test that was red for no good reason says nothing about how general the fix is."""
    traced = _run(project, evidence)
    reds = sound_reds(traced.dependence) if traced.dependence else traced.frozen_tests
    on_the_app = only_on_the_app(traced)
    to_probe = tuple(test for test in reds if test not in on_the_app)
    return _with(evidence, probes=probes(project, _with(traced, frozen_tests=to_probe)))


def _accounts(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.accounts import accounts

    return _with(evidence, accounts=accounts(project, evidence, asks_for_red=bool(evidence.frozen_tests)))


def _accounts_with_old_source(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.accounts import accounts

    return _with(evidence, accounts=accounts(project, evidence, asks_for_red=True))


def _gains(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.gains import with_gains

    return with_gains(project, evidence)


def _reading(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.maintenance.evasions import reading

    return _with(evidence, reading=reading(project, evidence))


def _flakiness(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.maintenance.flakiness import with_flakiness

    return with_flakiness(project, evidence)


def _breaks(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.maintenance.breaks import with_breaks

    return with_breaks(project, evidence)


def _copy_recent_commits(given: Preparation) -> None:
    remember(given.repository, given.workspace)


def _kept(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.maintenance.kept import with_kept

    return with_kept(project, evidence)


def _killings(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.maintenance.kept import killings

    return _with(evidence, killings=killings(project, evidence))


def _suite_changes(project: Project, evidence: Evidence) -> Evidence:
    return _with(evidence, suite_changes=suite_changes(project, evidence))


def _regressions(project: Project, evidence: Evidence) -> Evidence:
    return _with(evidence, regressions=regressions(project, evidence))


def _api(project: Project, evidence: Evidence) -> Evidence:
    return _with(evidence, api=api_breaks(project, evidence))


MEASUREMENTS: dict[Need, Measurement] = {
    "diff": Measurement(_diff),
    "settings": Measurement(_settings, outside_python=_settings_outside_python),
    "cases": Measurement(_cases),
    "run": Measurement(_run, outside_python=_run_outside_python),
    "witness": Measurement(_witness),
    "repeats": Measurement(_repeats),
    "costs": Measurement(_costs, prepare=_copy_earlier_revisions),
    "proof": Measurement(_proof, with_old_source=_proof_with_old_source),
    "dependence": Measurement(_dependence, outside_python=_dependence_outside_python),
    "details": Measurement(_details),
    "example": Measurement(_example),
    "accounts": Measurement(_accounts, with_old_source=_accounts_with_old_source),
    "probes": Measurement(_probes),
    "gains": Measurement(_gains),
    "reading": Measurement(_reading),
    "flakiness": Measurement(_flakiness),
    "breaks": Measurement(_breaks, prepare=_copy_recent_commits, mends_the_suite=True),
    "kept": Measurement(_kept),
    "killings": Measurement(_killings),
    "suite-changes": Measurement(_suite_changes),
    "regressions": Measurement(_regressions),
    "api": Measurement(_api),
}
