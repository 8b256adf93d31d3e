"""The steps of the graph. Each takes the run's state and returns its progress, naming the step that should follow."""

from ...agents.executor.app import require_start
from ...agents.executor.measure import Preparation, measure, prepare
from ...agents.executor.measurements.runnable import require_suite_behind, require_suite_or_mended
from ...agents.executor.measurements.source_files import reclassify
from ...agents.handover import Handover
from ...agents.implementer import patch, trial
from ...agents.job import Dispute, GiveUp, Proposal, Submission
from ...agents.planner import planner as planning
from ...agents.registry import STRATEGIES
from ...agents.reviewer import reviewer as reviewing
from ...policies.engine import is_doubt, judge
from ...policies.events import Acted, Answered, Decided, SkillChosen
from ...policies.evidence import Evidence
from ...policies.facts import SuiteRun
from ...policies.gates.gate import Trait
from ...policies.gates.red import is_weak_red, oracle_of, red_tests
from ...policies.gates.registry import has_trait, revisions_of
from ...policies.transitions import Passed, has_weak_red
from . import delivery, proof, routes
from .journal import sharing_runs
from .run_state import RunState
from .state import Accepted, Progress, Verdict
from .target import require_usable_target


def intake(state: RunState) -> Progress:
    """A working test command comes before anything else, unless there is no bug to look for."""
    if state.dismissal:
        return state.progress.then("deliver", reason=state.dismissal)
    for note in (*state.order.notes, *state.context.environment.notes):
        state.context.note(note)
    for waiver in state.order.waivers:
        state.context.record(waiver)
    if state.support:
        require_start(state.context.project.executor, state.support, state.start_tree)
    if state.order.target and has_trait(state.skill.rules.gates, Trait.ADDS_STRENGTH):
        require_usable_target(state.context, state.order.target)
    if state.context.environment.fault and state.requires_suite:
        _require_suite(state)
    waived = tuple(waiver.finding for waiver in state.order.waivers if waiver.finding)
    return state.progress.then("planner", notes=state.context.environment.notes, waived=waived)


def planner(state: RunState) -> Progress:
    order, context = state.order, state.context
    plan = planning.plan(state.job, state.skill.name, {skill.name: skill.description for skill in order.skills})
    if not isinstance(plan, GiveUp):
        has_tools = state.job.model_uses_tools
        state = state.at(state.progress.model_copy(update={"plan": plan, "model_has_tools": has_tools}))
    skill = state.skill
    why = order.routed_by if skill == order.skills[0] else "the planner's choice"
    context.record(SkillChosen(name=skill.name, origin=skill.origin, hash=skill.hash, why=why))
    if isinstance(plan, GiveUp):
        context.record(Acted(agent="planner", action="gave-up", summary=plan.reason))
        return state.progress.then("deliver", reason=f"The planner gave up: {plan.reason}")
    given = Preparation(
        repository=context.repository,
        workspace=context.workspace,
        report=order.issue.text,
        against=order.against,
        paths=[place.path for place in plan.locations],
    )
    prepare(skill.rules.gates, given)
    places = ", ".join(f"{place.path}::{place.symbol}".rstrip(":") for place in plan.locations[:3])
    summary = places or "the report names no code of this repo"
    context.record(Acted(agent="planner", action="planned", summary=summary, detail=plan.model_dump(mode="json")))
    return routes.to_work(state)


def propose(state: RunState) -> Progress:
    """The test-writer's step, and the implementer's."""
    workspace = state.context.workspace
    phase = state.phase
    strategy = state.strategy or ""
    state.context.meter.check()
    workspace.restore(state.with_support(state.progress.tree or state.start_tree))
    if state.uses_model:  # it takes the time that it takes, and its tests are judged in full
        state.context.project.deadline = None
    answer = STRATEGIES[phase.agent][strategy].run(state.job)
    if isinstance(answer, GiveUp) and state.job.has_lead and not state.job.model_uses_tools:
        return routes.to_usual_order(state)
    said = Acted(agent=phase.agent, action="gave-up", phase=phase.name, strategy=strategy)
    if isinstance(answer, GiveUp):
        if state.context.project.executor.saw_tests_unable_to_run and state.requires_suite:
            _require_suite(state)
        left = {"left": answer.left.model_dump(mode="json")} if answer.left else {}
        state.context.record(said.model_copy(update={"summary": answer.reason, "detail": left}))
        if isinstance(answer, Handover):
            return routes.after_handover(state, answer)
        return routes.to_next_strategy(state, answer.reason)
    if isinstance(answer, Dispute):
        state.context.record(said.model_copy(update={"action": "disputed", "summary": answer.reason}))
        return routes.back_to_red(state, f"The implementer disputes the test: {answer.reason}")
    tree = state.with_support(workspace.snapshot())
    detail = {**answer.model_dump(mode="json"), "tree": tree, "diff": workspace.diff(state.start_tree, tree)}
    state.context.record(said.model_copy(update={"action": "proposed", "summary": answer.summary, "detail": detail}))
    return state.progress.then("executor", proposal=answer, tree=tree)


def executor(state: RunState) -> Progress:
    progress, workspace = state.progress, state.context.workspace
    proposal, tree = _proposed_work(progress)
    frozen = () if state.stage.is_red else progress.frozen_tests
    reclassify(state.context.project, tree)
    evidence = Evidence(
        tree=tree,
        changes=workspace.changes(state.start_tree, tree),
        earlier_changes=workspace.changes(workspace.base_tree, state.start_tree),
        may_edit=state.phase.may_edit,
        frozen_globs=state.order.settings.frozen,
        waivers=progress.waived,
        frozen_files=progress.frozen_files,
        frozen_tests=frozen,
        red_tree=next((step.tree for step in reversed(progress.passed) if step.is_red and frozen), None),
        report=state.order.issue.text,
        issue_by_user=state.order.issue_by_user,
        tests=tuple(dict.fromkeys([*frozen, *_companions(state), *proposal.tests])),
        oracle=proposal.oracle,
        unreviewed=state.is_unreviewed,
        weak_red=has_weak_red(progress.passed),
        weak_approved=progress.approved,
        target=state.order.target,
        mutants=proposal.mutants,
    )
    project, gates = state.context.project, state.stage.gates
    with sharing_runs(state.context):
        evidence = measure(project, gates, evidence)
        # Before its turn, the user's patch has had no chance to mend the suite.
        if state.requires_suite and not (state.order.has_patch and state.stage.is_red):
            require_suite_behind(project, evidence, allowed=judge(gates, evidence).allowed)
        state.context.folder.save("work/evidence", evidence)
    if progress.trial and judge(gates, evidence).allowed:
        broken = trial.broken_neighbours(project, state.start_tree, tree, frozen)
        progress = progress.model_copy(update={"broken_by_trial": broken})
    return progress.then("policy", measured_for=revisions_of(gates))


def policy(state: RunState) -> Progress:
    if not state.has_evidence:
        return state.progress.then("executor")
    evidence = state.context.folder.load("work/evidence", Evidence)
    evidence = evidence.model_copy(update={"waivers": state.progress.waived})
    decision = judge(state.stage.gates, evidence)
    record = state.context.record(
        Decided.of(state.stage.gates, evidence, decision, state.phase.name, state.phase.agent)
    )
    edits = evidence.accounts.edits if evidence.accounts else ()
    state = state.at(state.progress.model_copy(update={"edits": edits}))
    if state.progress.trial:
        return routes.after_trial(state, decision)
    if not decision.allowed:
        return routes.after_pruning(state, evidence, decision) or routes.after_refusal(state, decision)
    warnings: list[str] = []
    doubts: list[str] = []
    for finding in decision.findings:
        if is_doubt(finding):
            doubts.append(finding.message)
        else:
            warnings.append(f"Waived: {finding.message}" if finding.waived else finding.message)
    verdict = Verdict(
        tree=evidence.tree, record=record.seq, record_hash=record.hash, warnings=tuple(warnings), doubts=tuple(doubts)
    )
    return state.progress.then("reviewer", verdict=verdict)


def reviewer(state: RunState) -> Progress:
    context, progress = state.context, state.progress
    if not state.has_evidence:
        return progress.then("executor", verdict=None)
    proposal, tree = _proposed_work(progress)
    evidence = context.folder.load("work/evidence", Evidence)
    context.workspace.restore(tree)
    run = evidence.runs[0] if evidence.runs else SuiteRun(tree=tree)
    doubts = progress.verdict.doubts if progress.verdict else ()
    work = Submission(
        job=state.job, strategy=state.strategy or "", proposal=proposal, tree=tree, run=run, doubts=doubts
    )
    review = reviewing.review(work)
    action = "approved" if review.approved else "sent-back"
    context.record(Acted(agent="reviewer", action=action, phase=state.phase.name, summary=review.reason))
    if not review.approved:
        return routes.after_objection(state, evidence, f"The reviewer sent it back: {review.reason}")
    state = state.at(progress.new_phase((*progress.accepted, _accept(state, evidence))))
    return routes.to_work(state.at(proof.with_trial_if_due(state)))


def approval(state: RunState) -> Progress:
    """LangGraph runs this step again from its first line on resuming, so nothing may happen before the pause."""
    from langgraph.types import interrupt

    progress = state.progress
    answer = Answered.model_validate(interrupt("waiver" if progress.asking else "weak-oracle"))
    subjects = {finding.id: finding.message for finding in progress.asking} or {None: "fixing against a weak oracle."}
    for finding, subject in subjects.items():
        state.context.record(answer.model_copy(update={"subject": subject.rstrip("."), "finding": finding}))
    if not answer.approved:
        reason = f"The work was rejected by {answer.who}: {' '.join(subjects.values())}"
        return progress.then("deliver", asking=(), reason=reason)
    if progress.asking:
        return progress.then("policy", asking=(), waived=(*progress.waived, *subjects))
    return routes.to_work(state.at(progress.model_copy(update={"approved": True})))


def deliver(state: RunState) -> Progress:
    return state.progress.model_copy(update={"branch": delivery.publish(state)})


def _require_suite(state: RunState) -> None:
    """A doubt is settled by a run on this commit, since commits share an environment. A patch may mend the suite."""
    context = state.context
    tree = context.workspace.base_tree
    if state.order.has_patch:
        tree = patch.apply(context.workspace, tree, context.folder.patch.read_bytes())
    require_suite_or_mended(context.project, tree)


def _proposed_work(progress: Progress) -> tuple[Proposal, str]:
    if progress.proposal is None or progress.tree is None:
        raise RuntimeError("no work is on trial")
    return progress.proposal, progress.tree


def _companions(state: RunState) -> list[str]:
    """Tests that were written beside the red ones and passed: a fix must keep them passing."""
    if state.stage.is_red:
        return []
    return [test for step in state.progress.accepted for test in step.companions]


def _accept(state: RunState, evidence: Evidence) -> Accepted:
    stage, verdict = state.stage, state.progress.verdict
    if verdict is None or verdict.tree != evidence.tree:
        raise RuntimeError("the gates have not allowed this tree")
    results = evidence.runs[0].results if evidence.runs else ()
    green = tuple(result.id for result in results if result.status == "passed")
    unnamed = evidence.suite_changes.added if evidence.suite_changes else ()
    held = has_trait(stage.gates, Trait.MAY_PASS) and not red_tests(evidence.runs[0])
    red = stage.is_red and not held
    passed = Passed(
        phase=stage.name,
        start_tree=state.start_tree,
        tree=evidence.tree,
        gates=stage.gates,
        tests=red_tests(evidence.runs[0]) if red else green,
        oracle=oracle_of(evidence) if red else None,
        weak=red and is_weak_red(evidence),
        held=held,
    )
    proposal, _ = _proposed_work(state.progress)
    return Accepted(
        passed=passed,
        commit=delivery.commit(state, passed, verdict, evidence.gains),
        strategy=state.strategy or "",
        files=tuple(change.path for change in evidence.changes),
        frozen=state.phase.freeze or stage.is_red,
        companions=tuple(dict.fromkeys((*green, *unnamed))) if stage.is_red else (),
        warnings=(*verdict.warnings, proposal.caveat) if proposal.caveat else verdict.warnings,
        history=proof.history_of(state, evidence.runs[0]) if red else None,
        summary=proposal.summary,
    )
