"""The executor's measurements: it takes what the gates need, and stops once one of them would refuse."""

from collections.abc import Callable, Sequence

from ...policies.evidence import Evidence
from ...policies.gates import GATES, Measurement, judge
from ...policies.rules.red import REPEATS
from ..shapes import shapes_of
from .api import api_breaks
from .regressions import regressions
from .site import Site
from .suite_changes import suite_changes


def measure(site: Site, gates: Sequence[str], evidence: Evidence) -> Evidence:
    for count, name in enumerate(gates, start=1):
        if name in GATES:
            evidence = _MEASUREMENTS[GATES[name].needs](site, evidence)
        if not judge(gates[:count], evidence).allowed:
            break
    return evidence


def _run(site: Site, evidence: Evidence) -> Evidence:
    if evidence.runs or not evidence.tests:
        return evidence
    run = site.executor.run_tests(evidence.tree, evidence.tests, purpose="judge", trace=True)
    shapes = shapes_of(site.workspace, evidence.tree, [result.id for result in run.results])
    return evidence.model_copy(update={"runs": (run,), "shapes": shapes})


def _repeats(site: Site, evidence: Evidence) -> Evidence:
    evidence = _run(site, evidence)
    missing = REPEATS - len(evidence.runs) if evidence.tests else 0
    more = [site.executor.run_tests(evidence.tree, evidence.tests, purpose="repeat") for _ in range(missing)]
    return evidence.model_copy(update={"runs": (*evidence.runs, *more)})


def _field(name: str, take: Callable[[Site, Evidence], object]) -> Callable[[Site, Evidence], Evidence]:
    return lambda site, evidence: evidence.model_copy(update={name: take(site, evidence)})


_MEASUREMENTS: dict[Measurement, Callable[[Site, Evidence], Evidence]] = {
    "diff": lambda _, evidence: evidence,
    "run": _run,
    "repeats": _repeats,
    "suite-changes": _field("suite_changes", suite_changes),
    "regressions": _field("regressions", regressions),
    "api": _field("api", api_breaks),
}
