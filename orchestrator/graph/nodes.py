"""The steps of the graph. Each takes the run's course and returns its progress, naming the step that should follow."""

from ...agents.executor.measure import measure
from ...agents.executor.measurements.maintenance.history import remember
from ...agents.executor.measurements.runnable import require_suite_behind, require_suite_or_mended
from ...agents.handover import Handover
from ...agents.implementer import patch
from ...agents.job import Dispute, GiveUp, Proposal, Submission
from ...agents.planner import planner as planning
from ...agents.registry import STRATEGIES
from ...agents.reviewer import reviewer as reviewing
from ...agents.test_writer.app.support import require_start
from ...agents.test_writer.performance.revisions import remember_revisions
from ...policies.engine import MAY_PASS, judge, measures
from ...policies.events import Acted, Answered, Decided, SkillChosen
from ...policies.evidence import Evidence
from ...policies.facts import SuiteRun
from ...policies.gates.red import oracle_of, red_tests
from ...policies.transitions import Passed
from . import delivery, routes
from .course import Course
from .journal import sharing_runs
from .state import Accepted, Progress, Verdict


def intake(course: Course) -> Progress:
    """A working test command comes before anything else."""
    for note in (*course.order.notes, *course.context.environment.notes):
        course.context.note(note)
    for waiver in course.order.waivers:
        course.context.record(waiver)
    if course.support:
        require_start(course.context.site.executor, course.support, course.start_tree)
    if course.context.environment.fault and _needs_suite(course):
        _require_suite(course)
    waived = tuple(waiver.finding for waiver in course.order.waivers if waiver.finding)
    return course.progress.then("planner", notes=course.context.environment.notes, waived=waived)


def planner(course: Course) -> Progress:
    order, context = course.order, course.context
    plan = planning.plan(course.bench, course.skill.name, {skill.name: skill.description for skill in order.skills})
    course = course if isinstance(plan, GiveUp) else course.at(course.progress.model_copy(update={"plan": plan}))
    skill = course.skill
    why = order.routed_by if skill == order.skills[0] else "the planner's choice"
    context.record(SkillChosen(name=skill.name, origin=skill.origin, hash=skill.hash, why=why))
    if isinstance(plan, GiveUp):
        context.record(Acted(agent="planner", action="gave-up", summary=plan.reason))
        return course.progress.then("deliver", reason=f"The planner gave up: {plan.reason}")
    gates = [gate for stage in course.stages for gate in stage.gates]
    if measures(gates, "breaks"):
        remember(context.repository, context.workspace)
    if measures(gates, "costs"):
        paths, report = [place.path for place in plan.locations[:2]], order.issue.text
        remember_revisions(context.repository, context.workspace, against=order.against, report=report, paths=paths)
    places = ", ".join(f"{place.path}::{place.symbol}".rstrip(":") for place in plan.locations[:3])
    summary = places or "the report names no code of this repo"
    context.record(Acted(agent="planner", action="planned", summary=summary, detail=plan.model_dump(mode="json")))
    return routes.to_work(course)


def propose(course: Course) -> Progress:
    """The test-writer's step, and the implementer's."""
    workspace, phase, strategy = course.context.workspace, course.phase, course.strategy or ""
    course.context.meter.check()
    workspace.restore(course.with_support(course.progress.tree or course.start_tree))
    answer = STRATEGIES[phase.agent][strategy].run(course.job)
    said = Acted(agent=phase.agent, action="gave-up", phase=phase.name, strategy=strategy)
    if isinstance(answer, GiveUp):
        if course.context.site.executor.met_a_lack and _needs_suite(course):
            _require_suite(course)
        course.context.record(said.model_copy(update={"summary": answer.reason}))
        if isinstance(answer, Handover):
            return routes.after_handover(course, answer)
        return routes.to_next_strategy(course, answer.reason)
    if isinstance(answer, Dispute):
        course.context.record(said.model_copy(update={"action": "disputed", "summary": answer.reason}))
        return routes.back_to_red(course, answer.reason)
    tree = course.with_support(workspace.snapshot())
    detail = {**answer.model_dump(mode="json"), "tree": tree, "diff": workspace.diff(course.start_tree, tree)}
    course.context.record(said.model_copy(update={"action": "proposed", "summary": answer.summary, "detail": detail}))
    return course.progress.then("executor", proposal=answer, tree=tree)


def executor(course: Course) -> Progress:
    progress, workspace = course.progress, course.context.workspace
    proposal, tree = _on_trial(progress)
    frozen = () if course.stage.is_red else progress.frozen_tests
    evidence = Evidence(
        tree=tree,
        changes=workspace.changes(course.start_tree, tree),
        earlier_changes=workspace.changes(workspace.base_tree, course.start_tree),
        may_edit=course.phase.may_edit,
        frozen_globs=course.order.settings.frozen,
        waivers=progress.waived,
        frozen_files=progress.frozen_files,
        frozen_tests=frozen,
        red_tree=next((step.tree for step in reversed(progress.passed) if step.is_red and frozen), None),
        report=course.order.issue.text,
        tests=tuple(dict.fromkeys([*frozen, *_companions(course), *proposal.tests])),
        oracle=proposal.oracle,
        target=course.order.target,
        mutants=proposal.mutants,
    )
    site, gates = course.context.site, course.stage.gates
    with sharing_runs(course.context):
        evidence = measure(site, gates, evidence)
        # Before its turn, the user's patch has had no chance to mend the suite.
        if _needs_suite(course) and not (course.order.has_patch and course.stage.is_red):
            require_suite_behind(site, evidence, allowed=judge(gates, evidence).allowed)
        course.context.folder.save("work/evidence", evidence)
    return progress.then("policy")


def policy(course: Course) -> Progress:
    evidence = course.context.folder.load("work/evidence", Evidence)
    evidence = evidence.model_copy(update={"waivers": course.progress.waived})
    decision = judge(course.stage.gates, evidence)
    record = course.context.record(
        Decided.of(course.stage.gates, evidence, decision, course.phase.name, course.phase.agent)
    )
    if not decision.allowed:
        return routes.after_pruning(course, evidence, decision) or routes.after_refusal(course, decision)
    warnings = tuple("Waived: " * finding.waived + finding.message for finding in decision.findings)
    verdict = Verdict(tree=evidence.tree, record=record.seq, record_hash=record.hash, warnings=warnings)
    return course.progress.then("reviewer", verdict=verdict)


def reviewer(course: Course) -> Progress:
    context, progress = course.context, course.progress
    proposal, tree = _on_trial(progress)
    evidence = context.folder.load("work/evidence", Evidence)
    context.workspace.restore(tree)
    run = evidence.runs[0] if evidence.runs else SuiteRun(tree=tree)
    work = Submission(job=course.job, strategy=course.strategy or "", proposal=proposal, tree=tree, run=run)
    review = reviewing.review(work)
    action = "approved" if review.approved else "sent-back"
    context.record(Acted(agent="reviewer", action=action, phase=course.phase.name, summary=review.reason))
    if not review.approved:
        return routes.after_objection(course, evidence, f"The reviewer sent it back: {review.reason}")
    return routes.to_work(course.at(progress.new_phase((*progress.accepted, _accept(course, evidence)))))


def approval(course: Course) -> Progress:
    """LangGraph runs this step again from its first line on resuming, so nothing may happen before the pause."""
    from langgraph.types import interrupt

    progress = course.progress
    answer = Answered.model_validate(interrupt("waiver" if progress.asking else "weak-oracle"))
    subjects = {finding.id: finding.message for finding in progress.asking} or {None: "fixing against a weak oracle."}
    for finding, subject in subjects.items():
        course.context.record(answer.model_copy(update={"subject": subject.rstrip("."), "finding": finding}))
    if not answer.approved:
        return progress.then("deliver", asking=(), reason=f"{answer.by} rejected {' '.join(subjects.values())}")
    if progress.asking:
        return progress.then("policy", asking=(), waived=(*progress.waived, *subjects))
    return routes.to_work(course.at(progress.model_copy(update={"approved": True})))


def deliver(course: Course) -> Progress:
    return course.progress.model_copy(update={"branch": delivery.publish(course)})


def _needs_suite(course: Course) -> bool:
    """An app's tests stand on their own, and tests that an announced change broke are what is to be mended."""
    rules = course.skill.rules
    return rules.runs_code and course.support is None and not measures(rules.gates, "breaks")


def _require_suite(course: Course) -> None:
    """A doubt is settled by a run on this commit, since commits share an environment. A patch may mend the suite."""
    context = course.context
    tree = context.workspace.base_tree
    if course.order.has_patch:
        tree = patch.apply(context.workspace, tree, context.folder.patch.read_bytes())
    require_suite_or_mended(context.site, tree)


def _on_trial(progress: Progress) -> tuple[Proposal, str]:
    if progress.proposal is None or progress.tree is None:
        raise RuntimeError("no work is on trial")
    return progress.proposal, progress.tree


def _companions(course: Course) -> list[str]:
    """Tests that were written beside the red ones and passed: a fix must keep them passing."""
    return [] if course.stage.is_red else [test for step in course.progress.accepted for test in step.companions]


def _accept(course: Course, evidence: Evidence) -> Accepted:
    stage, verdict = course.stage, course.progress.verdict
    if verdict is None or verdict.tree != evidence.tree:
        raise RuntimeError("the gates have not allowed this tree")
    green = tuple(result.id for run in evidence.runs[:1] for result in run.results if result.status == "passed")
    unnamed = evidence.suite_changes.added if evidence.suite_changes else ()
    red = stage.is_red and not (set(stage.gates) & set(MAY_PASS) and not red_tests(evidence.runs[0]))
    passed = Passed(
        phase=stage.name,
        start_tree=course.start_tree,
        tree=evidence.tree,
        gates=stage.gates,
        tests=red_tests(evidence.runs[0]) if red else green,
        oracle=oracle_of(evidence) if red else None,
        held=stage.is_red and not red,
    )
    return Accepted(
        passed=passed,
        commit=delivery.commit(course, passed, verdict, evidence.gains),
        strategy=course.strategy or "",
        files=tuple(change.path for change in evidence.changes),
        frozen=course.phase.freeze or stage.is_red,
        companions=tuple(dict.fromkeys((*green, *unnamed))) if stage.is_red else (),
        warnings=verdict.warnings,
        summary=_on_trial(course.progress)[0].summary,
    )
