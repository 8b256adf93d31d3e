"""One commit for each phase that passed, on a new branch of the user's repo."""

import re
import textwrap
from contextlib import suppress

from ...policies.audit.records import RECORD_TRAILER, RUN_TRAILER
from ...policies.errors import BadInput, DependencyFailed
from ...policies.events import Delivered
from ...policies.gates.unit import Gains
from ...policies.transitions import Passed
from ...sandbox.git.command import git
from .run_state import RunState
from .state import Verdict


def commit(state: RunState, passed: Passed, verdict: Verdict, gains: Gains | None) -> str:
    context, progress = state.context, state.progress
    if state.phase.agent == "test-writer":
        verb = "Test"
    elif progress.frozen_tests:
        verb = "Fix"
    else:
        verb = "Change"
    summary = " ".join(progress.proposal.summary.split()) if progress.proposal else ""
    title = state.order.issue.title or summary
    if gains:  # the author's own account was written before the filter had its say
        title = state.order.issue.title or f"more of {state.order.target}"
        if state.order.since:
            title = state.order.issue.title or f"the changes to {state.order.target} since {state.order.since[:7]}"
        summary = gains.summary
    seen = "Seen to fail" if passed.is_red else "Seen to pass"
    paragraphs = [
        textwrap.shorten(f"{verb}: {title}", 72, placeholder="..."),
        textwrap.fill(summary[:1000], 72, break_long_words=False),
        textwrap.fill(progress.proposal.caveat, 72) if progress.proposal else "",
        "\n".join([f"{seen}:", *(f"  {test}" for test in passed.tests[:20])]) if passed.tests else "",
        f"Oracle: {passed.oracle}." if passed.oracle else "",
        f"{RUN_TRAILER}: {state.order.run_id}\n{RECORD_TRAILER}: {verdict.record} {verdict.record_hash}",
    ]
    message = context.redactor.text("\n\n".join(filter(None, paragraphs)) + "\n").replace("\0", "")
    parent = progress.accepted[-1].commit if progress.accepted else context.workspace.base
    return context.workspace.commit(passed.tree, parent, message, context.repository.identity(), state.order.started)


def publish(state: RunState) -> str | None:
    """Point the run's branch at its last commit. Doing it again changes nothing."""
    accepted, repository = state.progress.accepted, state.context.repository
    if not accepted:
        return None
    tip = accepted[-1].commit
    commits = tuple(step.commit for step in accepted)
    earlier = [event for _, event in state.context.log.events("delivery") if isinstance(event, Delivered)]
    own = {*commits, *(commit for delivery in earlier for commit in delivery.commits)}  # withdrawn ones too
    for branch in _names(state):
        current = repository.branch_tip(branch)
        if current != tip:
            # A paused run's branch may since have been checked out or built on; then it is the user's.
            if current is not None and (current not in own or repository.is_checked_out(branch)):
                continue
            repository.receive(state.context.workspace.pack(tip), branch, tip, replacing=current)
        if (delivery := Delivered(branch=branch, commits=commits)) not in earlier:
            _keep_patch(state, tip)
            state.context.record(delivery)
        return branch
    raise DependencyFailed("Every branch name for this run is taken.", "Delete the old `redfirst/` branches.")


def _keep_patch(state: RunState, tip: str) -> None:
    """For those who cannot reach the repo. The pages show it to all who may read the log, so it may hold no secret."""
    context, start = state.context, state.order.base
    if state.order.command == "chat":  # it may follow on from runs whose work the user does not have yet
        with suppress(BadInput):
            start = context.repository.merge_base(context.repository.resolve(), start)
    patch = git(context.repository.path, "diff-tree", "-p", "--binary", "--no-ext-diff", "--no-textconv", start, tip)
    text = patch.decode(errors="replace")
    if context.redactor.text(text) == text:
        context.folder.write(context.folder.delivered_patch, patch)
    else:  # with the secret taken out, it would not apply
        context.folder.write(context.folder.delivered_patch, b"")


def _names(state: RunState) -> list[str]:
    title = state.context.redactor.text(state.order.issue.title)
    words = "-".join(re.findall(r"[a-z0-9]+", title.lower())[:6])[:48].strip("-") or state.skill.name
    # Git cannot have both a branch `redfirst` and branches below it.
    prefix = "redfirst-" if state.context.repository.branch_tip("redfirst") else "redfirst/"
    name = f"{prefix}{words}-{state.order.run_id[-6:]}"
    return [name, *(f"{name}-{number}" for number in range(2, 20))]
