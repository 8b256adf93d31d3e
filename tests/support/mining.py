"""Runs the `from-report` strategy on a real workspace, without the graph."""

import tempfile
from pathlib import Path

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.executor.executor import Executor
from redfirst.agents.executor.project import Project
from redfirst.agents.job import Issue, Job, Plan
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.skills.schema import Phase


def job_for(workspace, runner, text, *, feature=False, roots=(".",)):
    def record(event):
        pass

    executor = Executor(runner, Meter(Budget()), record)
    gate = "fails-for-missing-feature" if feature else "fails-as-reported"
    return Job(
        issue=Issue(title=text.partition("\n")[0].lstrip("# "), text=text),
        project=Project(workspace=workspace, codebase=Codebase(workspace, roots), executor=executor),
        model=None,
        budget=Budget(),
        record=record,
        plan=Plan(skill="any"),
        instructions="",
        phase=Phase(name="red", agent="test-writer", may_edit=("tests",), gates=(gate,)),
        start_tree=workspace.base_tree,
        attempt=0,
        feedback=(),
        notes=Path(tempfile.mkdtemp(dir=workspace.folder)),
    )
