"""Turns a claim into a test, and keeps it only if it is seen to behave as the claim says."""

from dataclasses import dataclass

from ....policies.gates.performance import MARGIN, excess_in, is_green
from ....sandbox.runners.protocol import Conditions
from ...job import Job
from ..reproduce.layout import slug
from .claims import Claim
from .profiler import Expected, Profiler, View
from .render import UNITS, render
from .revisions import Revision, with_source_of
from .workloads import Workload

_ELSEWHERE = Conditions(hash_seed=1, random_seed=1, time_zone="LINT-14", clock_offset=400.3 * 86_400)
_VIEWS: dict[View, str] = {"plain": "", "unordered": ", in any order,", "outline": " vary, so only their shapes"}
_GROWTH = {0: "explosively", 1: "with each item", 2: "with the square of the input", 3: "with the cube of the input"}


@dataclass(frozen=True, kw_only=True)
class Finding:
    path: str
    test: str
    code: str
    summary: str


@dataclass(frozen=True, kw_only=True)
class Draft:
    job: Job
    profiler: Profiler
    workload: Workload
    claim: Claim
    cause: str
    view: View
    expected: tuple[Expected, Expected]

    def finding(self, faster: Revision | None = None) -> Finding:
        job, claim = self.job, self.claim
        name = self.workload.subject.rpartition("::")[2].strip("_") or slug(job.issue.title)
        name = "_".join(["cost", "of", *name.split("_")[:4]])
        unit = UNITS[claim.meter]
        if claim.form == "budget":
            rule = f"The {unit} must stay within a budget."
            fault = f"The cost in {unit} is higher than it need be"
        else:
            steep = _GROWTH.get(claim.degree, "with a high power of the input")
            rule = f"The {unit} must not grow {steep}."
            fault = f"The cost in {unit} grows {steep}"
        proof = f" It passes on {faster.commit[:12]}." if faster else ""
        about = f"{rule} The results{_VIEWS[self.view]} are those of the slow code.{proof}"
        code = render(
            self.workload,
            claim,
            self.view,
            self.expected,
            name=name,
            title=job.issue.title,
            about=about,
            packages=self.profiler.packages,
        )
        path = job.codebase.new_test_path(name, self.job.plan.nearest_tests)
        if self.cause:
            fault += f": {self.cause}"
        summary = f"{fault}. The input comes from {self.workload.origin}."
        if self.view == "outline":
            summary += " The results vary from run to run, so only their shape is checked."
        return Finding(path=path, test=f"{path}::test_{name}", code=code, summary=summary)

    def passes_on(self, revision: Revision) -> bool:
        tree = with_source_of(self.job.workspace, self._tree(), revision)
        tests = (self.finding().test,)
        return is_green(self.job.executor.run_tests(tree, tests, purpose=f"try it on {revision.name}"), tests)

    def is_red(self) -> bool | None:
        """None if it fails before it comes to the cost. The conditions differ from those that gave the results."""
        test = self.finding().test
        run = self.job.executor.run_tests(self._tree(), [test], purpose="try the test", conditions=_ELSEWHERE)
        result = run.result(test)
        if result is None or result.failure is None or result.failure.kind != "assertion":
            return False
        excess = excess_in(result.failure)
        return excess and excess.cost >= MARGIN * excess.limit

    def _tree(self) -> str:
        finding = self.finding()
        return self.job.workspace.overwrite(self.job.start_tree, {finding.path: finding.code.encode()})


def drafted(job: Job, profiler: Profiler, workload: Workload, claim: Claim, cause: str) -> Draft | None:
    """The red test with the strictest check of the result that holds from run to run."""
    if claim.meter == "comparisons":
        workload = workload.counting() or workload
    for view, expected in profiler.results(workload, claim.large).views.items():
        draft = Draft(
            job=job, profiler=profiler, workload=workload, claim=claim, cause=cause, view=view, expected=expected
        )
        if (red := draft.is_red()) is not None:
            return draft if red else None
    return None
