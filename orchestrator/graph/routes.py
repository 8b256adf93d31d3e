"""Who works next. The policy has the last word on every step chosen here."""

from ...agents.handover import Handover
from ...agents.test_writer.prune import prune, prune_named
from ...policies.engine import settles
from ...policies.evidence import Evidence
from ...policies.facts import WEAK_ORACLE
from ...policies.findings import Decision
from ...policies.gates.gate import Trait
from ...policies.gates.registry import GATES, has_trait
from ...policies.paths import allowed
from ...policies.wording import counted
from .run_state import RunState
from .state import Progress

_MOST_DISPUTES = 2


def to_work(state: RunState) -> Progress:
    """The strategy that is due, or the end when there is none."""
    progress = state.progress
    if not state.has_work:
        return progress.then("deliver")
    if state.strategy is None:
        return progress.then("deliver", reason=_why_stuck(state))
    weak = any(step.oracle == WEAK_ORACLE for step in progress.passed)
    if weak and state.phase.agent == "implementer" and state.uses_model and not progress.approved:
        return progress.then("approval")
    return progress.then(state.phase.agent)


def to_next_strategy(state: RunState, why: str, start: str | None = None) -> Progress:
    progress = state.progress
    told = f"{why} The last refusal: {progress.refusal}" if progress.refusal else why
    changes = {"strategy": progress.strategy + 1, "attempt": 0, "gave_up": (*progress.gave_up, told), "refusal": ""}
    fresh = {"tree": start, "proposal": None, "verdict": None, "asking": ()}
    return to_work(state.at(progress.model_copy(update={**changes, **fresh})))


def to_usual_order(state: RunState) -> Progress:
    """The model has turned out not to call tools, so the phase begins again with the strategies that need none."""
    fresh = state.progress.new_phase(state.progress.accepted)
    return to_work(state.at(fresh.model_copy(update={"model_has_tools": False})))


def after_handover(state: RunState, handover: Handover) -> Progress:
    progress = state.progress
    if handover.final:
        refusal = f" The last refusal: {progress.refusal}" if progress.refusal else ""
        return progress.then("deliver", reason=handover.reason + refusal)
    feedback = (*progress.feedback, handover.findings) if handover.findings else progress.feedback
    return to_next_strategy(
        state.at(progress.model_copy(update={"feedback": feedback})), handover.reason, handover.tree
    )


def after_pruning(state: RunState, evidence: Evidence, decision: Decision) -> Progress | None:
    """One useless test does not sink a batch. What is left is a new tree, and is measured afresh."""
    progress, workspace = state.progress, state.context.workspace
    tree = prune(workspace, state.start_tree, evidence, decision.blocking) if state.phase.prune else None
    if tree is None or progress.proposal is None:
        return None
    refused = {finding.subject for finding in decision.blocking}
    state.context.note(f"Judging the rest again, without what was refused in {counted(len(refused), 'test')}")
    kept = tuple(test for test in progress.proposal.tests if test.partition("[")[0] not in refused)
    return progress.then("executor", tree=tree, proposal=progress.proposal.model_copy(update={"tests": kept}))


def after_objection(state: RunState, evidence: Evidence, told: str) -> Progress:
    """A search cannot act on a reviewer's words, but what they name can be taken out."""
    progress = state.progress
    prunes = state.phase.prune and not state.uses_model
    if prunes and (tree := prune_named(state.context.workspace, state.start_tree, evidence, told)):
        return progress.then("executor", tree=tree, verdict=None, feedback=(*progress.feedback, told))
    return to_retry(state, told, told)


def after_refusal(state: RunState, decision: Decision) -> Progress:
    """Work that needs review goes back to a model once. If it insists, or the work is the user's, a person decides."""
    progress = state.progress
    blocking = tuple(decision.blocking)
    if any(map(settles, blocking)):
        return to_retry(state.at(progress.model_copy(update={"asking": ()})), decision.reason, decision.feedback)
    # By rule, since a finding's id changes whenever the model rewords the edit.
    insists = {finding.rule for finding in blocking} <= {finding.rule for finding in progress.asking}
    state = state.at(progress.model_copy(update={"asking": blocking, "review_id": decision.review_id}))
    routine = all(_is_beyond_agents(finding.rule) for finding in blocking)
    if insists or routine or not state.uses_model or progress.attempt + 1 >= state.budget.attempts:
        return state.progress.then("approval")
    advice = "If the issue cannot be settled without this, submit it again, and a person will decide."
    return to_retry(state, decision.reason, f"{decision.feedback}\n{advice}")


def _is_beyond_agents(rule: str) -> bool:
    return GATES[rule].appeal == "approve" or has_trait([rule], Trait.ASKS_AT_ONCE)


def after_trial(state: RunState, decision: Decision) -> Progress:
    """A fix that is thrown away needs no reviewer, and is not worth a person's time."""
    progress = state.progress
    if decision.allowed:
        return progress.then("deliver", trial="passed")
    rules = [finding.rule for finding in decision.blocking if settles(finding)]
    if not rules:
        return progress.then("deliver", reason=f"The test passed with one that was in doubt: {decision.reason}")
    if has_trait(rules, Trait.BLAMES_THE_TEST):
        return back_to_red(state, f"Another correct fix could leave the test red: {decision.reason}")
    if has_trait(rules, Trait.SHOWS_A_FAKE) and progress.attempt + 1 >= state.budget.attempts:
        return back_to_red(state, f"The test passed only with a faked fix: {decision.reason}")
    return to_retry(state, decision.reason, decision.feedback)


def to_retry(state: RunState, refusal: str, feedback: str) -> Progress:
    """Hand the work back with the reason, less any edit that was forbidden."""
    progress, workspace = state.progress, state.context.workspace
    tree = progress.tree or state.start_tree
    forbidden = [
        change.path
        for change in workspace.changes(state.start_tree, tree)
        if change.link
        or change.path in progress.frozen_files
        or not allowed(change.path, change.kind, state.phase.may_edit)
    ]
    if forbidden:
        tree = workspace.mix(tree, state.start_tree, forbidden)
        feedback += f"\nThe edits to {', '.join(forbidden[:10])} were undone."
    changes = {"attempt": progress.attempt + 1, "feedback": (*progress.feedback, feedback), "refusal": refusal}
    state = state.at(progress.model_copy(update={**changes, "tree": tree, "proposal": None, "verdict": None}))
    if state.progress.attempt >= state.budget.attempts:
        return to_next_strategy(state, f"All {state.budget.attempts} attempts were refused.")
    return to_work(state)


def back_to_red(state: RunState, why: str) -> Progress:
    """The test is withdrawn, and the strategy that can weigh an argument writes it again."""
    progress, workspace = state.progress, state.context.workspace
    red = max((index for index, step in enumerate(progress.passed) if step.is_red), default=None)
    is_last = progress.disputes >= _MOST_DISPUTES
    if red is None or (is_last and progress.reported_red is None):
        return to_next_strategy(state, why)
    reopened = state.at(progress.new_phase(progress.accepted[:red]))
    if is_last:
        return reopened.progress.then("deliver", reason=f"The test is withdrawn. {why}")
    old = workspace.diff(progress.passed[red].start_tree, progress.passed[red].tree)[:8000]
    feedback = f"{why}\nWrite the test again, corrected if that is right.\n{old}"
    last = len(reopened.strategies_of(reopened.phase)) - 1
    changes = {"disputes": progress.disputes + 1, "feedback": (feedback,), "refusal": why, "approved": False}
    return to_work(state.at(reopened.progress.model_copy(update={**changes, "strategy": last})))


def _why_stuck(state: RunState) -> str:
    if state.progress.gave_up:
        return " ".join(state.progress.gave_up[-2:])
    return f"The phase `{state.phase.name}` has no strategy that can run: it lists {', '.join(state.phase.strategies)}."
