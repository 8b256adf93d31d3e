"""Runs a test of cost on the source of earlier revisions."""

from ....policies.evidence import Evidence
from ....policies.facts import SuiteRun
from ....policies.gates.performance import Costs, Earlier, is_green
from ....policies.gates.red import REPEATS, red_tests
from ...test_writer.performance.revisions import revisions, with_source_of
from ..project import Project


def costs(project: Project, evidence: Evidence) -> Costs:
    """A revision that nobody named is tried only if the test speaks of it."""
    reds = red_tests(evidence.runs[0]) if evidence.runs else ()
    known = revisions(project.workspace)
    text = b"".join(project.workspace.read(evidence.tree, test.partition("::")[0]) or b"" for test in reds)
    cited = [revision for revision in known if revision.commit[:12].encode() in text]
    tried: list[Earlier] = []
    for revision in cited or [revision for revision in known if revision.named and reds]:
        tree = with_source_of(project.workspace, evidence.tree, revision)
        runs: list[SuiteRun] = []
        while len(runs) < REPEATS and all(is_green(run, reds) for run in runs):
            runs.append(project.run(tree, reds, f"on {revision.name}"))
        tried.append(Earlier(name=revision.name, runs=tuple(runs)))
        if is_green(runs[-1], reds):
            break
    return Costs(tree=evidence.tree, named=any(revision.named for revision in known), earlier=tuple(tried))
