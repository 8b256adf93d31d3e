"""The test-writer's strategy when the tests exist already, on an earlier run's branch. They are judged afresh."""

from ..job import GiveUp, Job, Proposal
from .prune import without


def from_draft(job: Job) -> Proposal | GiveUp:
    workspace, draft, start = job.workspace, job.draft, job.start_tree
    if job.attempt or draft is None:
        return GiveUp(reason="The earlier tests were not accepted.")
    earlier = workspace.tree_of(draft.commit)
    paths = [change.path for change in workspace.changes(start, earlier) if change.kind.startswith("test")]
    tree = workspace.mix(start, earlier, paths)
    for path, _, name in (test.partition("::") for test in draft.without):
        before, tree = tree, without(workspace, start, tree, path, {name: ()})
        if tree == before:
            return GiveUp(reason=f"{name} is not a test function that the earlier run added to {path}.")
    workspace.restore(tree)
    less = f", less {', '.join(draft.without)}" if draft.without else ""
    return Proposal(summary=f"The tests of {draft.commit[:12]}{less}", tests=draft.tests, oracle=draft.oracle)
