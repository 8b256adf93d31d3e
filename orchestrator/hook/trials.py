"""Puts the working tree before the policy: is there a red, is it green now, and does the whole change pass?"""

from collections.abc import Sequence

from ...agents.executor.measure import measure
from ...agents.executor.measurements.other_languages import touched_by
from ...agents.executor.measurements.runnable import require_suite_behind
from ...agents.executor.measurements.statuses import Statuses
from ...agents.executor.project import Project
from ...policies.engine import RED, judge
from ...policies.events import Decided
from ...policies.evidence import Evidence
from ...policies.facts import WEAK_ORACLE, CaseResult, Change
from ...policies.findings import Decision, Finding
from ...policies.gates.red import oracle_of, red_tests
from ...policies.gates.results import family
from ..commands.check import Case, judge_case
from ..graph.context import Context
from ..runs.waivers import Allowance
from . import frozen, ledger
from .conversation import Conversation, Judged, Red
from .edits import NO_RED, Refusal

_MOST_TOLD = 6
_WEAK = (
    "The failing test shows only that a result differs from some value, which a wrong fix would satisfy too. Assert "
    "the right result. If that is not known, the user can send `redfirst: approve`."
)


def see_red(conversation: Conversation) -> Refusal | None:
    with ledger.opened(conversation) as context:
        return _see_red(conversation, context, _capture(conversation, context))


def see_green(conversation: Conversation) -> Refusal | None:
    red = conversation.state["red"]
    assert red is not None
    with ledger.opened(conversation) as context:
        tree, tests = _capture(conversation, context), tuple(red["tests"])
        evidence = Evidence(tree=tree, changes=(), may_edit=(), tests=tests, frozen_tests=tests)
        evidence = measure(context.project_for(tree), ("passes",), evidence)
        decision = _decide(context, ("passes",), evidence, "green", "implementer")
        red["green"] = decision.allowed
    return None if decision.allowed else Refusal("passes", decision.feedback)


def judge_change(conversation: Conversation, mark: str) -> None:
    """Leaves its verdict in the state."""
    state = conversation.state
    with ledger.opened(conversation) as context:
        tree = _capture(conversation, context)
        if tree == state["base"]:
            state["red"] = state["tried"] = None
            state["judged"] = Judged(mark=mark, tree=tree, verdict="pass", summary="", refusal="", let_go=False)
        elif tree == state["judged"]["tree"]:
            state["judged"]["mark"] = mark
        else:
            verdict, summary, refusal = _verdict(conversation, context, tree)
            state["judged"] = Judged(
                mark=mark, tree=tree, verdict=verdict, summary=summary, refusal=refusal, let_go=False
            )
        conversation.save()


def _verdict(conversation: Conversation, context: Context, tree: str) -> tuple[str, str, str]:
    state, workspace = conversation.state, context.workspace
    if (red := state["red"]) and (thawed := _thawed(context, red, tree)):
        advice = (
            f"Put the test back as it was when it failed. If it is wrong, run `{conversation.session.dispute_command}`."
        )
        return "fail", thawed.reason, context.redactor.text(f"{_told(thawed.blocking)}\n\n{advice}")
    skill, allow = ledger.skill_of(conversation), Allowance(state["waivers"])
    result = judge_case(context, Case(base=state["head"], head=None, tree=tree, skill=skill, issue=None, allow=allow))
    if result.verdict == "pass":
        if red:
            red["green"] = True
        return "pass", result.reason, ""
    blocking = [finding for finding in result.findings if finding.blocks]
    only_tests = all(change.kind != "source" for change in workspace.changes(workspace.base_tree, tree))
    if only_tests and {finding.rule for finding in blocking} == {"new-tests-pass"}:
        if red is None:
            _see_red(conversation, context, tree)
        if (red := state["red"]) and {finding.subject for finding in blocking} <= set(map(family, red["tests"])):
            summary = f"{', '.join(red['tests'][:5])} was seen red, and is NOT fixed."
            return "reproduced", summary, f"{summary} Make it pass. If only a failing test was wanted, stop again."
    advice = (
        "Mend this, or undo your edits and tell the user why. Only the user can waive a finding, by sending "
        "`redfirst: allow ID REASON`, or choose a skill, by sending `redfirst: skill NAME`."
    )
    summary = " ".join(f"[{finding.id}] {finding.message}" for finding in blocking[:3])
    return "fail", summary, f"{_told(blocking)}\n\n{advice}"


def _thawed(context: Context, red: Red, tree: str) -> Decision | None:
    workspace = context.workspace
    broken = [
        path for path, parts in red["frozen"].items() if not frozen.keeps(path, workspace.read(tree, path), parts)
    ]
    if not broken:
        return None
    changes = workspace.changes(red["tree"], tree)
    evidence = Evidence(tree=tree, changes=changes, may_edit=(), frozen_files=tuple(broken))
    return _decide(context, ("frozen-intact",), evidence, "green", "implementer")


def _told(findings: Sequence[Finding]) -> str:
    told = [f"[{x.id}] {x.message} {x.remedy}\n{x.evidence[-1000:]}".strip() for x in findings[:_MOST_TOLD]]
    return "\n\n".join([*told, *([f"And {len(findings) - len(told)} more."] if findings[_MOST_TOLD:] else [])])


def _capture(conversation: Conversation, context: Context) -> str:
    context.workspace = ledger.workspace_of(conversation)
    return ledger.capture(conversation, context.workspace)


def _decide(context: Context, gates: tuple[str, ...], evidence: Evidence, phase: str, agent: str) -> Decision:
    decision = judge(gates, evidence)
    context.record(Decided.of(gates, evidence, decision, phase, agent))
    return decision


def _see_red(conversation: Conversation, context: Context, now: str) -> Refusal | None:
    """On the source as the user handed it over, so that what the shell has done to it since makes no red."""
    state, workspace = conversation.state, context.workspace
    base = workspace.base_tree
    tree = workspace.mix(now, base, [change.path for change in workspace.changes(base, now) if change.kind == "source"])
    agents = [change for change in workspace.changes(base, tree) if change.kind == "tests"]
    users = [change for change in workspace.changes(workspace.tree_of(state["head"]), base) if change.kind == "tests"]
    present = workspace.blobs(tree)
    changes = tuple({change.path: change for change in (*users, *agents) if change.path in present}.values())
    project = context.project_for(tree) if changes else None
    if project is None or not (files := [change.path for change in changes if project.codebase.is_test(change.path)]):
        return Refusal("red-before-green", NO_RED)
    tests, failed = _on_trial(project, tree, files, {change.path for change in users})
    skill = ledger.skill_of(conversation)
    named = (gate for phase in (skill.rules.phases if skill else ()) for gate in phase.gates if gate in RED)
    gates = (next(named, "fails-for-missing-feature"), "stable")
    hangs = any(result.failure and result.failure.kind == "timeout" for result in failed)
    evidence = Evidence(
        tree=tree,
        changes=changes,
        may_edit=tuple(state["rules"]["before_red"]),
        report=_account(project, tree, files, failed),
        tests=tuple(tests),
        oracle="terminates" if hangs else "expected-value",
    )
    evidence = measure(project, gates, evidence)
    decision = _decide(context, gates, evidence, "red", "test-writer")
    require_suite_behind(project, evidence, allowed=decision.allowed)
    if not decision.allowed:
        return Refusal(decision.rules[0], context.redactor.text(_told(decision.blocking)))
    if oracle_of(evidence) == WEAK_ORACLE and not state["weak_approved"]:
        return Refusal("strong-oracle", _WEAK)
    reds = red_tests(evidence.runs[0])
    state["red"] = Red(tree=tree, tests=list(reds), frozen=_freeze(project, tree, changes, agents, reds), green=False)
    return None


def _on_trial(
    project: Project, tree: str, files: Sequence[str], users: set[str]
) -> tuple[Sequence[str], list[CaseResult]]:
    """The tests that were written and fail. An old test that fails beside them is not this work's red."""
    after, base = Statuses(project.once(tree, files, "changed tests")), project.workspace.base_tree
    if after.run.collection_errors:
        return list(after.run.collection_errors), []
    old = [path for path in files if path not in users and project.workspace.read(base, path) is not None]
    written = list(after.results)
    if old and after.having("failed"):
        before, touched = Statuses(project.once(base, old, "baseline")), touched_by(project, tree)
        written = [test for test in written if touched.wrote(test, before)] or written
    failed = [after.results[test] for test in written if after[test] == "failed"]
    return [result.id for result in failed] or written[::-1] or files, failed


def _account(project: Project, tree: str, files: Sequence[str], failed: Sequence[CaseResult]) -> str:
    """There is no issue to hold the failure against, so the tests, and what the source raised, stand in for one."""
    told = [(project.workspace.read(tree, path) or b"").decode(errors="replace") for path in files]
    for failure in (result.failure for result in failed if result.failure):
        if failure.kind == "timeout":
            told.insert(0, "It hangs.")
        elif failure.kind == "crash" or any(frame.origin == "source" for frame in failure.frames):
            told.insert(0, f"It crashes.\n{failure.type}: {failure.message}")
    return "\n".join(told)


def _freeze(
    project: Project, tree: str, changes: Sequence[Change], agents: Sequence[Change], reds: Sequence[str]
) -> dict[str, list[str]]:
    workspace, names = project.workspace, set(map(family, reds))
    wanted = {test.partition("::")[0] for test in reds} | {change.path for change in agents}
    paths = (change.path for change in changes if change.path in wanted)
    read = ((path, workspace.read(workspace.base_tree, path), workspace.read(tree, path)) for path in paths)
    return {path: frozen.parts_to_keep(path, old or b"", new or b"", names) for path, old, new in read}
