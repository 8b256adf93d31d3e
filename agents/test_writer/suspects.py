"""Behaviour that contradicts the project's own docs or types. It is reported with a red test, and never pinned."""

from ...policies.events import Suspected
from ...policies.gates.red import REPEATS
from ...policies.symptoms import is_slip
from ..job import Job


def report(job: Job, *, title: str, why: str, test: str) -> bool:
    """`test` is the source of a pytest file. It is logged only if it reaches the project and fails every time."""
    workspace, path = job.workspace, job.codebase.new_test_path(title)
    tree = workspace.overwrite(workspace.base_tree, {path: test.encode()})
    failures: list[str] = []
    for count in range(REPEATS):
        run = job.executor.run_tests(tree, [path], purpose="suspected bug", trace=not count)
        red = next((result for result in run.results if result.status == "failed"), None)
        if red is None or red.failure is None or is_slip(red.failure) or not (count or red.calls):
            return False
        failures.append(red.failure.text or red.failure.message)
    job.record(Suspected(title=" ".join(title.split()), why=why, test=test, failure=failures[-1][-2000:]))
    return True
