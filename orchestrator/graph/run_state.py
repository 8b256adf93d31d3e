"""Reads a run's order and progress: which skill, phase and strategy are due, and what the policy is told."""

from dataclasses import dataclass
from functools import cached_property

from ...agents.executor.app import Support, folder_for
from ...agents.executor.measure import mends_the_suite
from ...agents.implementer import trial
from ...agents.job import Job, Plan
from ...agents.outside import OUTSIDE
from ...agents.registry import STRATEGIES, gives_a_lead, with_the_model_first
from ...policies.budget import Budget
from ...policies.engine import gates_for
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait, revisions_of
from ...policies.transitions import Move, Node, Stage
from ...skills.schema import Phase, Skill
from .. import folders
from ..runs.context import Context
from ..runs.order import Order
from ..trackers.dismissals import why_no_bug
from .state import Progress


@dataclass(frozen=True)
class RunState:
    context: Context
    order: Order
    progress: Progress

    def at(self, progress: Progress) -> "RunState":
        return RunState(self.context, self.order, progress)

    @cached_property
    def skill(self) -> Skill:
        name = self.progress.plan.skill if self.progress.plan else None
        return next((skill for skill in self.order.skills if skill.name == name), self.order.skills[0])

    @cached_property
    def budget(self) -> Budget:
        budget = self.order.settings.budget(self.skill.rules.budget, self.order.explicit)
        return trial.budget_of(budget, self.progress.attempt) if self.progress.trial else budget

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        stages: list[Stage] = []
        passed = self.progress.passed
        for index, phase in enumerate(self.skill.rules.phases):
            gates = gates_for(phase.gates, after_red=any(stage.is_red for stage in stages))
            if index < len(passed):
                # An upgrade may have added a gate since the phase passed.
                gates = tuple(gate for gate in gates if gate in phase.gates or gate in passed[index].gates)
            stages.append(Stage(name=phase.name, agent=phase.agent, gates=gates))
        return tuple(stages)

    @cached_property
    def wanted(self) -> int:
        """How many phases are the goal. Fixing is not, when it is turned off or there is nothing to fix with."""
        if any(step.held for step in self.progress.passed):
            return len(self.progress.accepted)
        for index, phase in enumerate(self.skill.rules.phases):
            if index and phase.agent == "implementer" and not (self.order.fix and self.strategies_of(phase)):
                return index
        return len(self.stages)

    @property
    def phase(self) -> Phase:
        phase = self.skill.rules.phases[len(self.progress.accepted)]
        return trial.phase_of(phase) if self.progress.trial else phase

    @property
    def has_work(self) -> bool:
        return len(self.progress.accepted) < self.wanted or self.progress.trial == "due"

    @property
    def phase_name(self) -> str | None:
        return self.phase.name if self.progress.plan and self.has_work else None

    @property
    def stage(self) -> Stage:
        if self.progress.trial:
            return Stage(name=self.phase.name, agent=self.phase.agent, gates=self.phase.gates)
        return self.stages[len(self.progress.accepted)]

    @property
    def has_evidence(self) -> bool:
        """False if an upgrade has added or revised a gate since the work was measured."""
        return self.progress.measured_for == revisions_of(self.stage.gates)

    @property
    def dismissal(self) -> str | None:
        """Why the issue is no bug, if the run is to show one."""
        return why_no_bug(self.order.issue) if has_trait(self.skill.rules.gates, Trait.RED) else None

    @property
    def requires_suite(self) -> bool:
        """Whether a suite that cannot run is an error. The tests of an app stand on their own."""
        if self.progress.trial:  # the red test has run, and a rough fix may well break the suite
            return False
        rules = self.skill.rules
        return rules.runs_code and self.support is None and not mends_the_suite(rules.gates)

    def strategies_of(self, phase: Phase) -> list[str]:
        usable = self._usable_strategies(phase)
        return with_the_model_first(usable) if self._is_model_first else usable

    @property
    def _is_model_first(self) -> bool:
        """After a dispute the last strategy writes the test again, and that has to be the model."""
        return self.progress.model_has_tools and not self.progress.disputes

    def _usable_strategies(self, phase: Phase) -> list[str]:
        if self.order.draft and phase == self.skill.rules.phases[0] and not self.progress.disputes:
            return ["draft"]
        have = {None, self.order.settings.model and "model", self.order.has_patch and "patch"}
        only = self.order.only_strategies
        registered = STRATEGIES[phase.agent]
        if self.order.outside and any(registered[name].needs == "model" for name in phase.strategies):
            # A client writes tests as well as a model does, but has none of a search's tools.
            if not has_trait(phase.gates, Trait.SEARCH):
                return [OUTSIDE]
            searches = [name for name in phase.strategies if registered[name].needs is None]
            return [*searches, OUTSIDE]
        return [name for name in phase.strategies if registered[name].needs in have and (not only or name in only)]

    @property
    def strategy(self) -> str | None:
        """None when the phase has no more."""
        return next(iter(self.strategies_of(self.phase)[self.progress.strategy :]), None)

    @property
    def uses_model(self) -> bool:
        """An outside agent is a model too."""
        name = self.strategy
        return name is not None and (name == OUTSIDE or STRATEGIES[self.phase.agent][name].needs == "model")

    @property
    def is_unreviewed(self) -> bool:
        """Whether nobody will read the work: it is an outside agent's, and no model can review."""
        model = self.context.model
        return self.strategy == OUTSIDE and not (model and model.uses_tools)

    @property
    def start_tree(self) -> str:
        return self.progress.passed[-1].tree if self.progress.accepted else self.context.workspace.base_tree

    @cached_property
    def support(self) -> Support | None:
        app, rules = self.order.settings.app, self.skill.rules
        if app is None or not rules.takes_app:
            return None
        project = self.context.environment.folder
        folder = folder_for(self.context.project.codebase, project)
        return Support(app=app, folder=folder, project=project, browser="browser" in rules.needs)

    def with_support(self, tree: str) -> str:
        """A test-writer finds what starts the app in place, and cannot change it."""
        if self.support is None or self.phase.agent != "test-writer":
            return tree
        return self.support.laid_over(self.context.workspace, tree)

    @cached_property
    def job(self) -> Job:
        context, progress = self.context, self.progress
        notes = context.folder.work / "notes" / f"{progress.disputes}-{self.phase.name}-{self.strategy}"
        notes.mkdir(parents=True, exist_ok=True)
        return Job(
            issue=self.order.issue,
            project=context.project,
            model=context.model,
            budget=self.budget,
            record=context.record,
            target=self.order.target,
            patch=context.folder.patch.read_bytes() if self.order.has_patch else None,
            draft=self.order.draft,
            frozen_globs=self.order.settings.frozen,
            support=self.support,
            artifacts=context.folder.path / "artifacts",
            library=folders.library(),
            plan=progress.plan or Plan(skill=self.skill.name),
            instructions=self.skill.instructions,
            phase=self.phase,
            start_tree=self.start_tree,
            attempt=progress.attempt,
            feedback=progress.feedback,
            notes=notes,
            frozen_tests=progress.frozen_tests,
            frozen_files=progress.frozen_files,
            # Once a phase has passed, its evidence would be of another environment.
            rebuild=None if progress.accepted or self.support else context.rebuild,
            repairs=tuple(each.note for each in progress.rebuilds if not each.failure),
            other_phases=tuple(phase.name for phase in self.skill.rules.phases if phase != self.phase),
            is_last=progress.strategy + 1 >= len(self.strategies_of(self.phase)),
            is_trial=progress.trial is not None,
            has_lead=self._is_model_first and gives_a_lead(self._usable_strategies(self.phase)),
        )

    def move_from(self, source: Node) -> Move:
        progress = self.progress
        return Move(
            source=source,
            target=progress.next,
            base_tree=self.context.workspace.base_tree,
            stages=self.stages,
            passed=progress.passed,
            tree=progress.tree,
            allowed_tree=progress.verdict.tree if progress.verdict else None,
            attempt=progress.attempt,
            attempts=self.budget.attempts,
            uses_model=self.phase_name is not None and self.uses_model,
            approved=progress.approved,
        )
