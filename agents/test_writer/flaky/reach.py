"""The source that a flaky test runs."""

from ...code.editor import Source
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.strength import Lab


def sources_run(lab: Lab, tree: str, flake: Diagnosis) -> list[Source]:
    run = lab.executor.run_tests(tree, [flake.test], purpose="what it runs", trace=True)
    paths = sorted({path for result in run.results for path in result.lines if path.endswith(".py")})
    return [Source.at(lab, tree, path) for path in paths]
