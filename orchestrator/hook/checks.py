"""Runs tests on the working tree for the gates: is there a red, is it green now, and does the whole change pass?"""

from collections.abc import Sequence

from ...agents.executor.measure import measure
from ...agents.executor.measurements.other_languages import touched_by
from ...agents.executor.measurements.runnable import require_suite_behind
from ...agents.executor.measurements.statuses import Statuses
from ...agents.executor.project import Project
from ...policies.engine import judge
from ...policies.events import Decided
from ...policies.evidence import Evidence
from ...policies.facts import WEAK_ORACLE, CaseResult, Change
from ...policies.findings import Decision, Finding
from ...policies.gates.gate import Trait
from ...policies.gates.red import oracle_of, red_tests
from ...policies.gates.registry import with_trait
from ...policies.gates.results import family
from ...policies.hook import ALL_RULES, Trial, judge_red
from ...sandbox.git.workspace import Workspace
from ...skills.schema import Skill
from ..commands.check import EXIT_CODES, Case, judge_case
from ..runs.context import Context
from ..runs.results import CheckResult
from ..runs.waivers import Allowance, lapsed
from . import audit, baseline, frozen, pulls
from .conversation import UNCHECKED, Conversation, LastCheck, Red

_MOST_FINDINGS = 6
_MOST_EVIDENCE = 300


def try_red(conversation: Conversation) -> Trial:
    """A red that the policy accepts is frozen, in the state."""
    with audit.opened(conversation) as context:
        return _try_red(conversation, context, _capture(conversation, context))


def try_green(conversation: Conversation) -> Trial:
    red = conversation.state["red"]
    assert red is not None
    with audit.opened(conversation) as context:
        tree = _capture(conversation, context)
        tests = tuple(red["tests"])
        evidence = Evidence(tree=tree, changes=(), may_edit=(), tests=tests, frozen_tests=tests)
        evidence = measure(context.project_for(tree), ("passes",), evidence)
        decision = _decide(context, ("passes",), evidence, "green", "implementer")
        red["green"] = decision.allowed
    return Trial(refused_by=None if decision.allowed else "passes")


def judge_change(conversation: Conversation, mark: str) -> None:
    """Leaves its verdict in the state."""
    state = conversation.state
    with audit.opened(conversation) as context:
        tree = _capture(conversation, context)
        if tree == state["base"]:
            state["red"] = state["tried"] = None
            state["judged"] = LastCheck(mark=mark, tree=tree, verdict="pass", summary="", refusal="", let_go=False)
        elif tree == state["judged"]["tree"] and state["judged"]["verdict"] != UNCHECKED:
            state["judged"]["mark"] = mark
        else:
            verdict, summary, refusal = _verdict(conversation, context, tree)
            state["judged"] = LastCheck(
                mark=mark, tree=tree, verdict=verdict, summary=summary, refusal=refusal, let_go=False
            )
        conversation.save()


def _verdict(conversation: Conversation, context: Context, tree: str) -> tuple[str, str, str]:
    """The verdict, a summary for the user, and the refusal for the agent."""
    state = conversation.state
    workspace = context.workspace
    red = state["red"]
    if red and (refusal := _refuse_changed_tests(context, red, tree)) and _binds(context, "frozen-intact"):
        command = conversation.session.dispute_command
        advice = f"Put the test back as it was when it failed. If it is wrong, run `{command}`."
        return "fail", refusal.reason, context.redactor.text(f"{_feedback(refusal.blocking)}\n\n{advice}")
    skill = baseline.skill_of(conversation)
    case = Case(
        base=state["head"],
        head=None,
        tree=tree,
        skill=skill,
        issue=None,
        allow=Allowance(state["waivers"]),
        weak_approved=state["weak_approved"],
    )
    result = judge_case(context, case)
    if red and result.verdict != "fail":
        red["green"] = True
    if result.verdict == "pass":
        return "pass", result.reason, ""
    blocking = [finding for finding in result.findings if finding.blocks]
    summary = " ".join(f"[{finding.id}] {finding.message}" for finding in blocking[:3])
    if result.exit_code == 0:
        return result.verdict, f"That is advisory, so the agent was not held. {summary}", ""
    if result.exit_code == EXIT_CODES["review"]:
        return result.verdict, *_for_review(state["waivers"], result, blocking)
    only_tests = all(change.kind != "source" for change in workspace.changes(workspace.base_tree, tree))
    if only_tests and {finding.rule for finding in blocking} == {"new-tests-pass"}:
        if red is None:
            _try_red(conversation, context, tree)
        red = state["red"]
        failing = {finding.subject for finding in blocking}
        if red and failing <= set(map(family, red["tests"])):
            summary = f"{', '.join(red['tests'][:5])} was seen red, and is NOT fixed."
            return "reproduced", summary, f"{summary} Make it pass. If only a failing test was wanted, stop again."
    advice = (
        "Mend this, or undo your edits and tell the user why. Only the user can waive a finding, by sending "
        "`redfirst: allow ID REASON`, or choose a skill, by sending `redfirst: skill NAME`."
    )
    return "fail", summary, f"{_feedback(blocking)}\n\n{advice}"


def _binds(context: Context, rule: str) -> bool:
    return not {ALL_RULES, rule} & set(context.settings.advisory)


def _for_review(allowed: Sequence[str], result: CheckResult, blocking: Sequence[Finding]) -> tuple[str, str]:
    """What the user is asked, and what the agent is told."""
    answer = f"`redfirst: allow {result.review_id} REASON`"
    # The user's answer covers the whole list, so they are shown all of it.
    lines = [f"[{finding.id}] {finding.message} {finding.evidence[:_MOST_EVIDENCE]}".strip() for finding in blocking]
    lines += lapsed(allowed[-1:], blocking, result.review_id)
    lines.append(f"If it is all meant, send {answer}.")
    advice = (
        "No fault was shown. Undo what you did not mean, and add a test where one is asked for. If the rest is meant, "
        f"tell the user why and stop again. Only they can allow it, by sending {answer}."
    )
    return "\n".join(lines), f"{_feedback(blocking)}\n\n{advice}"


def _refuse_changed_tests(context: Context, red: Red, tree: str) -> Decision | None:
    workspace = context.workspace
    broken: list[str] = []
    for path, parts in red["frozen"].items():
        if not frozen.keeps(path, workspace.read(tree, path), parts):
            broken.append(path)
    if not broken:
        return None
    changes = workspace.changes(red["tree"], tree)
    evidence = Evidence(tree=tree, changes=changes, may_edit=(), frozen_files=tuple(broken))
    return _decide(context, ("frozen-intact",), evidence, "green", "implementer")


def _feedback(findings: Sequence[Finding]) -> str:
    paragraphs: list[str] = []
    for finding in findings[:_MOST_FINDINGS]:
        paragraphs.append(f"[{finding.id}] {finding.message} {finding.remedy}\n{finding.evidence[-1000:]}".strip())
    if len(findings) > _MOST_FINDINGS:
        paragraphs.append(f"And {len(findings) - _MOST_FINDINGS} more.")
    return "\n\n".join(paragraphs)


def _capture(conversation: Conversation, context: Context) -> str:
    pulls.follow(conversation)
    context.workspace = baseline.workspace_of(conversation)
    return baseline.capture(conversation, context.workspace)


def _decide(context: Context, gates: tuple[str, ...], evidence: Evidence, phase: str, agent: str) -> Decision:
    decision = judge(gates, evidence)
    context.record(Decided.of(gates, evidence, decision, phase, agent))
    return decision


def _try_red(conversation: Conversation, context: Context, now: str) -> Trial:
    """On the source as the user handed it over, so that what the shell has done to it since makes no red."""
    state = conversation.state
    workspace = context.workspace
    base = workspace.base_tree
    changed_source = [change.path for change in workspace.changes(base, now) if change.kind == "source"]
    tree = workspace.mix(now, base, changed_source)
    by_agent = _changed_tests(workspace, base, tree)
    by_user = _changed_tests(workspace, workspace.tree_of(state["head"]), base)
    latest = {change.path: change for change in (*by_user, *by_agent)}
    present = workspace.blobs(tree)
    changes = tuple(change for change in latest.values() if change.path in present)
    if not changes:
        return Trial(has_tests=False)
    project = context.project_for(tree)
    files = [change.path for change in changes if project.codebase.is_test(change.path)]
    if not files:
        return Trial(has_tests=False)

    tests, failed = _tests_to_try(project, tree, files, {change.path for change in by_user})
    gates = (_red_gate(baseline.skill_of(conversation)), "stable")
    hangs = any(result.failure and result.failure.kind == "timeout" for result in failed)
    evidence = Evidence(
        tree=tree,
        changes=changes,
        may_edit=tuple(state["rules"]["before_red"]),
        report=_stand_in_report(project, tree, files, failed),
        tests=tuple(tests),
        oracle="terminates" if hangs else "expected-value",
    )
    evidence = measure(project, gates, evidence)
    decision = _decide(context, gates, evidence, "red", "test-writer")
    require_suite_behind(project, evidence, allowed=decision.allowed)
    if not decision.allowed:
        return Trial(refused_by=decision.rules[0], feedback=context.redactor.text(_feedback(decision.blocking)))

    trial = Trial(weak_oracle=oracle_of(evidence) == WEAK_ORACLE)
    if judge_red(trial, weak_approved=state["weak_approved"]) is None:
        reds = red_tests(evidence.runs[0])
        parts = _frozen_parts(workspace, tree, changes, by_agent, reds)
        state["red"] = Red(tree=tree, tests=list(reds), frozen=parts, green=False)
    return trial


def _changed_tests(workspace: Workspace, old: str, new: str) -> list[Change]:
    return [change for change in workspace.changes(old, new) if change.kind == "tests"]


def _red_gate(skill: Skill | None) -> str:
    named = with_trait(skill.rules.gates, Trait.RED) if skill else []
    return named[0] if named else "fails-for-missing-feature"


def _tests_to_try(
    project: Project, tree: str, files: Sequence[str], by_user: set[str]
) -> tuple[Sequence[str], list[CaseResult]]:
    """The tests that were written and fail. An old test that fails beside them is not this work's red."""
    after = Statuses(project.once(tree, files, "changed tests"))
    base = project.workspace.base_tree
    if after.run.collection_errors:
        return list(after.run.collection_errors), []
    old = [path for path in files if path not in by_user and project.workspace.read(base, path) is not None]
    written = list(after.results)
    if old and after.having("failed"):
        before = Statuses(project.once(base, old, "baseline"))
        touched = touched_by(project, tree)
        written = [test for test in written if touched.wrote(test, before)] or written
    failed = [after.results[test] for test in written if after[test] == "failed"]
    if failed:
        return [result.id for result in failed], failed
    return written[::-1] or files, []


def _stand_in_report(project: Project, tree: str, files: Sequence[str], failed: Sequence[CaseResult]) -> str:
    """There is no issue to hold the failure against, so the tests, and what the source raised, stand in for one."""
    texts = [(project.workspace.read(tree, path) or b"").decode(errors="replace") for path in files]
    for failure in (result.failure for result in failed if result.failure):
        if failure.kind == "timeout":
            texts.insert(0, "It hangs.")
        elif failure.kind == "crash" or any(frame.origin == "source" for frame in failure.frames):
            texts.insert(0, f"It crashes.\n{failure.type}: {failure.message}")
    return "\n".join(texts)


def _frozen_parts(
    workspace: Workspace, tree: str, changes: Sequence[Change], by_agent: Sequence[Change], reds: Sequence[str]
) -> dict[str, list[str]]:
    names = set(map(family, reds))
    wanted = {test.partition("::")[0] for test in reds} | {change.path for change in by_agent}
    parts: dict[str, list[str]] = {}
    for change in changes:
        if change.path in wanted:
            old = workspace.read(workspace.base_tree, change.path) or b""
            new = workspace.read(tree, change.path) or b""
            parts[change.path] = frozen.parts_to_keep(change.path, old, new, names)
    return parts
