"""What running the report's own code gave, as the first lead for a model that writes the test."""

from dataclasses import replace

from ...policies.events import Noted
from ..job import Job, Proposal
from ..llm.briefs import fill
from ..llm.excerpts import lean_diff
from ..llm.render import clip, fence, render_run
from ..registry import MINER, STRATEGIES


def describe(job: Job) -> str:
    """A section of the model's first prompt. The workspace is left as it was."""
    if not job.has_lead or job.codebase.language != "python":
        return ""
    workspace = job.workspace
    before = workspace.snapshot()
    notes = job.notes / MINER
    notes.mkdir(parents=True, exist_ok=True)
    answer = STRATEGIES["test-writer"][MINER].run(replace(job, attempt=0, feedback=(), notes=notes))
    tree = workspace.snapshot()
    workspace.restore(before)
    if isinstance(answer, Proposal):
        job.record(Noted(text=f"The model's lead is a test from the report: {answer.summary}"))
        run = job.executor.run_tests(tree, answer.tests, purpose="show the model its lead")
        diff = lean_diff(workspace.diff(job.start_tree, tree, context=0))
        return fill("lead", test=fence("diff", clip(diff, 3000)), run=fence("output", clip(render_run(run), 1500)))
    job.record(Noted(text=f"The report gave the model no test to start from: {answer.reason}"))
    return fill("no-lead", reason=fence("reason", clip(answer.reason, 1200)))
