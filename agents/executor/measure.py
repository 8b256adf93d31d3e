"""The executor's measurements: it takes what the gates need, and stops once one of them settles the matter."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from ...policies.engine import GATES, Measurement, applies, judge, settles
from ...policies.evidence import Evidence, Foreign
from ...policies.gates.faults import only_on_the_app
from ...policies.gates.proof import sound_reds
from ...policies.gates.red import REPEATS
from ...policies.paths import language_of
from ..code.shapes import shapes_of
from .measurements import traps
from .measurements.api import api_breaks
from .measurements.dependence import dependence
from .measurements.performance import costs
from .measurements.probes import probes
from .measurements.proof import with_proof
from .measurements.regressions import regressions
from .measurements.settings import changed_settings
from .measurements.suite_changes import suite_changes
from .measurements.witness import witness
from .project import Project

Step = Callable[[Project, Evidence], Evidence]


def measure(project: Project, gates: Sequence[str], evidence: Evidence) -> Evidence:
    """A finished change is measured to the end, so that its author sees every finding at once."""
    steps = dict(_MEASUREMENTS)
    steps["proof"] = lambda s, e: with_proof(s, e, wants_red="red-first" in gates)
    if project.codebase.language != "python":
        steps, evidence = steps | _OUTSIDE_PYTHON, evidence.model_copy(update={"foreign": Foreign()})
    for count, name in enumerate(gates, start=1):
        if name in GATES and applies(name, evidence) and (step := steps.pop(GATES[name].needs, None)):
            evidence = step(project, evidence)
        if not evidence.whole and any(map(settles, judge(gates[:count], evidence).findings)):
            break
    tests = (change.path for change in evidence.changes if project.codebase.is_test(change.path))
    unguarded = project.ran_unguarded or any(run.unguarded and run.results for run in evidence.runs)
    return _foreign(evidence, unguarded=unguarded, unread=tuple(path for path in tests if not language_of(path)))


def _foreign(evidence: Evidence, **facts: object) -> Evidence:
    return evidence.model_copy(update={"foreign": evidence.foreign and evidence.foreign.model_copy(update=facts)})


def _run(project: Project, evidence: Evidence) -> Evidence:
    if evidence.runs or not evidence.tests:
        return evidence
    run = project.executor.run_tests(evidence.tree, evidence.tests, purpose="judge", trace=True)
    shapes = shapes_of(project.workspace, evidence.tree, [result.id for result in run.results])
    return evidence.model_copy(update={"runs": (run,), "shapes": shapes})


def _repeats(project: Project, evidence: Evidence) -> Evidence:
    evidence = _run(project, evidence)
    missing = REPEATS - len(evidence.runs) if evidence.tests else 0
    more = [project.run(evidence.tree, evidence.tests, "repeat", cold=left == 1) for left in range(missing, 0, -1)]
    return evidence.model_copy(update={"runs": (*evidence.runs, *more)})


def _probes(project: Project, evidence: Evidence) -> object:
    """A test that was red for no good reason says nothing about how general the fix is."""
    evidence = _run(project, evidence)
    reds = sound_reds(evidence.dependence) if evidence.dependence else evidence.frozen_tests
    unseen = only_on_the_app(evidence)
    return probes(project, evidence.model_copy(update={"frozen_tests": tuple(x for x in reds if x not in unseen)}))


def _with_witness(project: Project, evidence: Evidence) -> Evidence:
    return _field("witness", witness)(project, _run(project, evidence))


def _gains(project: Project, evidence: Evidence) -> Evidence:
    from .measurements.gains import with_gains  # the mutation engine is slow to import

    return with_gains(project, evidence)


def _case_files(project: Project, evidence: Evidence) -> object:
    from .measurements.cases import case_files

    return case_files(project, evidence)


def _maintenance(module: str, name: str) -> Callable[[Project, Evidence], Any]:
    return lambda project, evidence: getattr(import_module(f".measurements.maintenance.{module}", __package__), name)(
        project, evidence
    )


def _settings(project: Project, evidence: Evidence) -> object:
    return changed_settings(project.workspace, evidence.tree, evidence.changes)


def _run_with_reach(project: Project, evidence: Evidence) -> Evidence:
    evidence = _run(project, evidence)
    return _foreign(evidence, reach=traps.reach(project, evidence)) if evidence.runs else evidence


def _foreign_settings(project: Project, evidence: Evidence) -> object:
    from ..code.languages import settings

    ours = changed_settings(project.workspace, evidence.tree, evidence.changes)
    return (*ours, *settings.changed_settings(project.workspace, evidence.tree, evidence.changes))


def _field(name: str, take: Callable[[Project, Evidence], object]) -> Step:
    return lambda project, evidence: evidence.model_copy(update={name: take(project, evidence)})


_MEASUREMENTS: dict[Measurement, Step] = {
    "settings": _field("settings_changes", _settings),
    "cases": _field("case_files", _case_files),
    "run": _run,
    "witness": _with_witness,
    "repeats": _repeats,
    "costs": lambda project, evidence: _field("costs", costs)(project, _repeats(project, evidence)),
    "dependence": _field("dependence", dependence),
    "probes": _field("probes", _probes),
    "gains": _gains,
    "reading": _field("reading", _maintenance("evasions", "reading")),
    "flakiness": _maintenance("flakiness", "with_flakiness"),
    "breaks": _maintenance("breaks", "with_breaks"),
    "kept": _maintenance("kept", "with_kept"),
    "killings": _field("killings", _maintenance("kept", "killings")),
    "suite-changes": _field("suite_changes", suite_changes),
    "regressions": _field("regressions", regressions),
    "api": _field("api", api_breaks),
}
_OUTSIDE_PYTHON: dict[Measurement, Step] = {
    "settings": _field("settings_changes", _foreign_settings),
    "run": _run_with_reach,
    "dependence": _field("dependence", traps.dependence),
}
