"""A real lab on a small repo."""

from runners import SampleRepo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.executor.executor import Executor
from redfirst.agents.executor.project import Project
from redfirst.agents.meter import Meter
from redfirst.orchestrator.settings import Settings
from redfirst.skills.schema import BudgetCaps


def lab_of(folder, files, **options):
    project = SampleRepo(folder, files, **options)
    executor = Executor(project.runner, Meter(Settings().budget(BudgetCaps(), frozenset())), lambda event: None)
    lab = Project(workspace=project.workspace, executor=executor, codebase=Codebase(project.workspace, ["."]))
    lab.project, lab.tree = project, project.tree
    return lab
