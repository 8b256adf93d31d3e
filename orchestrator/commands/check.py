"""`check`: the policy of a run, applied to a change that someone has already made. It needs no graph and no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from ...agents.executor.measure import measure
from ...agents.executor.measurements.runnable import require_runnable, require_runnable_tests
from ...agents.executor.measurements.source_files import reclassify
from ...agents.implementer.patch import apply
from ...agents.job import Issue
from ...policies.advisory import enforced_verdict
from ...policies.approvals import Known
from ...policies.engine import gates_for_change, judge
from ...policies.errors import BadInput, RedfirstError
from ...policies.events import Answered, Decided, SkillChosen
from ...policies.evidence import Evidence
from ...policies.findings import Decision, review_id
from ...policies.gates.dependence import sound_reds
from ...policies.gates.regressions import Regressions
from ...policies.paths import PATH_CLASSES
from ...policies.wording import counted
from ...sandbox.git.repository import Repository
from ...skills.schema import Skill
from ..runs.context import Context, Listener
from ..runs.inputs import notes_on
from ..runs.lifecycle import open_run, record_start, result_of, seal
from ..runs.results import CheckResult
from ..runs.skills import catalogue
from ..runs.waivers import NOTHING, Allowance, unused
from ..runs.working_tree import copy_working_tree
from ..settings import resolve

if TYPE_CHECKING:
    from ..trackers.reviews import PullRequest

_SEVERITIES = ("error", "warning", "note")
EXIT_CODES = {"pass": 0, "fail": 1, "review": 4}


@dataclass(frozen=True, kw_only=True)
class Case:
    base: str
    head: str | None
    tree: str
    skill: Skill | None
    issue: Issue | None
    issue_by_user: bool = False
    allow: Allowance
    weak_approved: bool = False
    pull_request: "PullRequest | None" = None


def check(
    repo: Path,
    *,
    base: str,
    head: str | None = None,
    staged: bool = False,
    patch: bytes | None = None,
    skill: str | None = None,
    issue: Issue | None = None,
    allow: Allowance = NOTHING,
    pull_request: str | None = None,
    flags: Mapping[str, object],
    listener: Listener | None = None,
    command: str = "check",
    client: str | None = None,
    at: Path | None = None,
) -> CheckResult:
    if staged and head:
        raise BadInput("--staged and --head contradict each other.", "Leave one of them out.")
    request = _pull_request(pull_request, head) if pull_request else None
    repository = Repository(repo)
    target = repository.resolve(base)
    tip = repository.resolve(head or "HEAD")
    start = repository.merge_base(target, tip)
    # The rules are the target's own, and so newer than those of a branch that left it long ago.
    resolved = resolve(flags, partial(repository.read, target))
    settings = resolved.settings
    chosen = catalogue(repository, target, trust_repo=settings.trust_repo_skills).get(skill) if skill else None
    waivers = allow.answers(repository)
    head = tip if head else None
    with open_run(repository.path, settings, listener, at=at) as context:
        _ = context.sandbox  # raises if it cannot be used
        tree = _copy_change(context, start, head, patch, staged=staged)
        inputs: dict[str, JsonValue] = {
            "head": head,
            "tree": tree,
            "issue": issue.text if issue else None,
            "client": client,
        }
        record_start(context, command, base=start, inputs=inputs)

        def work() -> CheckResult:
            if chosen:
                why = "named by the user"
                context.record(SkillChosen(name=chosen.name, origin=chosen.origin, hash=chosen.hash, why=why))
            for waiver in waivers:
                context.record(waiver)
            by_user = issue is not None and client is None
            case = Case(
                base=start,
                head=head,
                tree=tree,
                skill=chosen,
                issue=issue,
                issue_by_user=by_user,
                allow=allow,
                pull_request=request,
            )
            return judge_case(context, case)

        result = result_of(context, CheckResult, work, if_spent="The check did not finish.")
        notes = (*notes_on(issue), *resolved.notes, *allow.notes, *result.notes)
        skill = chosen.name if chosen else None
        return seal(context, result, skill=skill, base=start, head=head, tree=tree, notes=notes)


def _pull_request(url: str, head: str | None) -> "PullRequest":
    from ..trackers.reviews import PullRequest

    if head is None:
        raise BadInput("An approval is of one commit, so --pull-request needs --head.", "Give that commit as --head.")
    return PullRequest.at(url)


def _copy_change(context: Context, base: str, head: str | None, patch: bytes | None, *, staged: bool) -> str:
    """Gives the change's tree. A patch is applied to the base."""
    context.announce("copy the repo")
    workspace = context.copy_repo(base, also=[head] if head else [])
    if patch:
        return apply(workspace, workspace.base_tree, patch)
    if head:
        tree = workspace.tree_of(head)
        what = "The head"
    else:
        tree = copy_working_tree(context.repository, workspace, base, context.settings, staged=staged)
        what = "What is staged" if staged else "The working tree"
    if tree == workspace.base_tree:
        remedy = "Give as --base the branch that the change is meant for, and as --head the change."
        raise BadInput(f"{what} does not differ from the base, {base[:12]}, so there is nothing to check.", remedy)
    return tree


def judge_case(context: Context, case: Case) -> CheckResult:
    workspace = context.workspace
    phases = case.skill.rules.phases if case.skill else ()
    named = [gate for phase in phases for gate in phase.gates] if phases else None
    gates = gates_for_change(named, has_issue=case.issue is not None)
    # A version bump or a changelog may go with any change; other gates judge the configuration.
    may_edit = (*(entry for phase in phases for entry in phase.may_edit), "docs", "test-config")
    project = context.project_for(case.tree)
    reclassify(project, case.tree)
    evidence = Evidence(
        tree=case.tree,
        whole=True,
        changes=workspace.changes(workspace.base_tree, case.tree),
        may_edit=tuple(dict.fromkeys(may_edit)) if phases else PATH_CLASSES,
        frozen_globs=context.settings.frozen,
        waivers=tuple(case.allow.findings),
        report=case.issue.text if case.issue else "",
        issue_by_user=case.issue_by_user,
        weak_approved=case.weak_approved,
    )
    require_runnable(project, case.tree, doubted=bool(context.environment.fault))
    evidence = measure(project, gates, evidence)
    require_runnable_tests(project, evidence)
    evidence, approval_notes = _with_approval(context, case, gates, evidence)
    decision = judge(gates, evidence)
    context.record(Decided.of(gates, evidence, decision, "check", "author"))
    enforced = enforced_verdict(gates, evidence, decision, context.settings.advisory)
    notes = [*approval_notes, *unused(case.allow.findings, decision)]
    if enforced != decision.verdict:
        advisory = ", ".join(context.settings.advisory)
        notes.append(f"The exit code is {EXIT_CODES[enforced]}, because you made this advisory: {advisory}.")
        context.note(notes[-1])
    head_notes = [f"On the head: {note}" for note in context.head_notes]
    findings = sorted(decision.findings, key=lambda finding: (not finding.blocks, _SEVERITIES.index(finding.severity)))
    reds = sound_reds(evidence.dependence) if evidence.dependence else ()
    result = CheckResult(
        verdict=decision.verdict,
        reason=_reason(decision, evidence, len(reds)),
        findings=tuple(findings),
        review_id=review_id(decision.findings) if enforced == "review" else decision.review_id,
        edits=evidence.accounts.edits if evidence.accounts else (),
        tests=() if decision.verdict == "fail" else reds,
        gates=gates,
        notes=(*context.environment.notes, *head_notes, *notes),
        exit_code=EXIT_CODES[enforced],
    )
    return CheckResult.model_validate(context.redactor.json(result.model_dump()))


def _with_approval(
    context: Context, case: Case, gates: tuple[str, ...], evidence: Evidence
) -> tuple[Evidence, list[str]]:
    """A maintainer's approval of the head allows its review. Gives the evidence, and notes for the user."""
    if case.pull_request is None or case.head is None:
        return evidence, []
    decision = judge(gates, evidence)
    review = review_id(decision.findings)
    if review is None or enforced_verdict(gates, evidence, decision, context.settings.advisory) != "review":
        return evidence, []
    try:
        commit = case.pull_request.commit_to_approve(case.head)
        approver = case.pull_request.approver(commit)
    except RedfirstError as error:
        return evidence, [f"No approval was counted, because the reviews could not be read. {error}"]
    if approver is None:
        return evidence, [f"A maintainer can allow this by approving {commit[:12]}, if none has asked for changes."]
    reason = f"Approved {commit} in {case.pull_request.url}."
    known = Known(door="pull-request", account=approver)
    context.record(Answered(approved=True, subject=review, finding=review, by=approver, known=known, reason=reason))
    allowed = evidence.model_copy(update={"waivers": (*evidence.waivers, review)})
    return allowed, [f"{approver} allowed {review} by approving {commit[:12]}."]


def _reason(decision: Decision, evidence: Evidence, reds: int) -> str:
    if decision.verdict == "review":
        findings = counted(len(decision.blocking), "finding needs", "findings need")
        return f"No fault was shown, but {findings} a person's review: {', '.join(decision.rules)}."
    if not decision.allowed:
        findings = counted(len(decision.blocking), "finding blocks", "findings block")
        return f"{findings} the change: {', '.join(decision.rules)}."
    edits = evidence.accounts.edits if evidence.accounts else ()
    if reds == 1:
        proven = "1 test fails on the old source and passes on the new."
    elif reds:
        proven = f"{reds} tests fail on the old source and pass on the new."
    elif not edits:
        proven = "The source is as it was, so no red test is needed."
    elif all(edit.status == "no-difference" for edit in edits):
        proven = "No edit was seen to make a difference, so no red test is needed."
    else:
        proven = "The source changes, and no test was seen red."
    waived = sum(finding.waived for finding in decision.findings)
    caveat = f" {counted(waived, 'finding was', 'findings were')} waived." if waived else ""
    return f"{proven} {_compared(evidence.regressions)}{caveat}"


def _compared(found: Regressions | None) -> str:
    if found is None:
        return "No test of the base was run against it."
    count = found.passed_before - len(found.no_time)
    were = "was" if count == 1 else "were"
    told = f"The {counted(count, 'test')} that passed on the base {were} run against it."
    if found.unaffected or found.unreached or found.no_time or found.left_out:
        told = f"{counted(count, 'selected test')} of the base {were} run against it"
        told += f"; {counted(len(found.unaffected), 'file was', 'files were')} not." if found.unaffected else "."
    if tests := found.left_out + len(found.no_time):
        told += f" There was no time for {counted(tests, 'test')}."
    if found.unreached:
        told += f" There was no time for {counted(len(found.unreached), 'test file')}."
    return told
