"""The source that a flaky test runs."""

from ...code.source import Source
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project


def sources_run(project: Project, tree: str, flake: Diagnosis) -> list[Source]:
    run = project.executor.run_tests(tree, [flake.test], purpose="what it runs", trace=True)
    paths = {path for result in run.results for path in result.lines}
    return [Source.read(project.workspace, tree, path) for path in sorted(paths) if path.endswith(".py")]
