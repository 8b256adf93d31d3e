"""Moves each test file to pytest, and keeps the move if its tests end as they did."""

from ....policies.wording import counted
from ...code.source import Source
from ...code.text import EditError
from ...executor.measurements.maintenance.kept import successors
from ...executor.measurements.maintenance.scope import test_files_of_target
from ...executor.measurements.maintenance.trials import Trial
from ...handover import Handover
from ...job import GiveUp, Job, Proposal
from .classes import migrate


def to_pytest(job: Job) -> Proposal | GiveUp:
    tree = job.start_tree
    done: list[str] = []
    left: list[str] = []
    for path in test_files_of_target(job.project, job.target):
        source = Source.read(job.workspace, tree, path)
        try:
            migrated, reasons = migrate(source)
        except EditError as error:
            left.append(str(error).removesuffix("."))
            continue
        left += reasons
        if migrated == source or any(path in objection for objection in job.feedback):
            continue
        edited = migrated.write(job.workspace, tree)
        trial = Trial(None, (path,))
        before, after = trial.run(job.project, tree), trial.run(job.project, edited)
        if changed := [old for old, new in successors(before, after).items() if before[old] != after[new]]:
            left.append(f"{changed[0]} would end differently")
        else:
            tree = edited
            done.append(path)
    findings = f"Left as they were: {'; '.join(left[:10])}." if left else ""
    if not done and not left and not job.feedback:
        return Handover(reason="The target has no TestCase class.", final=True)
    if not done or (job.notes / f"offered-{tree}-{job.attempt - 1}").exists():
        reason = f"No rule moves these tests to pytest. {findings}".strip()
        return Handover(reason=reason, findings=findings, final=not left and not job.feedback)
    (job.notes / f"offered-{tree}-{job.attempt}").touch()
    job.workspace.restore(tree)
    return Proposal(summary=f"Move {counted(len(done), 'test file')} from unittest to pytest. {findings}".strip())
