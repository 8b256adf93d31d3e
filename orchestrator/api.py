"""The functions of the public Python API. Each mirrors a command."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..policies.audit.verify import Verification
    from .chat.result import ChatResult
    from .runs.results import CheckResult, MutateResult, Pruned, RunList, RunResult


def run(
    repo: str | Path,
    *,
    issue: str | Path | None = None,
    issue_text: str | None = None,
    skill: str | None = None,
    target: str | None = None,
    fix: bool = True,
    patch: str | Path | None = None,
    strategies: Sequence[str] = (),
    pr: bool = False,
    allow: Sequence[str] = (),
    reason: str = "",
    by: str | None = None,
    **settings: object,
) -> RunResult:
    """`redfirst run`. `repo` and `issue` may be URLs; `settings` are those of the configuration file.

    Raises RedfirstError if the run cannot begin. Once it has, a failure is a result whose outcome is "error".
    """
    from .commands import run as running
    from .runs import inputs
    from .runs.waivers import Allowance, observe

    return running.start(
        repo,
        issue=inputs.issue_from(issue, issue_text),
        skill=skill,
        target=target,
        fix=fix,
        patch=inputs.read_patch(Path(patch)) if patch else None,
        strategies=strategies,
        pr=pr,
        allow=Allowance(allow, reason, by, observe("python-api")),
        flags=settings,
    )


def check(
    repo: str | Path,
    *,
    base: str,
    head: str | None = None,
    staged: bool = False,
    skill: str | None = None,
    issue: str | Path | None = None,
    issue_text: str | None = None,
    allow: Sequence[str] = (),
    reason: str = "",
    by: str | None = None,
    pull_request: str | None = None,
    **settings: object,
) -> CheckResult:
    """`redfirst check`. Raises RedfirstError if it cannot begin; a later failure is the verdict "error"."""
    from .commands import check as checking
    from .runs import inputs
    from .runs.waivers import Allowance, observe
    from .trackers import clones

    report = inputs.issue_from(issue, issue_text)
    return checking.check(
        clones.for_check(repo, head),
        base=base,
        head=head,
        staged=staged,
        skill=skill,
        issue=report,
        pull_request=pull_request,
        allow=Allowance(allow, reason, by, observe("python-api")),
        flags=settings,
    )


def strengthen(
    repo: str | Path,
    *,
    target: str | None = None,
    diff: str | None = None,
    skill: str | None = None,
    budget: float | None = None,
    issue: str | Path | None = None,
    issue_text: str | None = None,
    strategies: Sequence[str] = (),
    pr: bool = False,
    allow: Sequence[str] = (),
    reason: str = "",
    by: str | None = None,
    **settings: object,
) -> RunResult:
    """`redfirst strengthen`. `budget` is the seconds for the search, and `diff` a revision."""
    from .commands import run as running
    from .runs import inputs
    from .runs.waivers import Allowance, observe

    return running.start(
        repo,
        issue=inputs.issue_from(issue, issue_text),
        skill=skill,
        target=target,
        diff=diff,
        strategies=strategies,
        pr=pr,
        allow=Allowance(allow, reason, by, observe("python-api")),
        flags={"search_seconds": budget, **settings},
        command="strengthen",
    )


def mutate(
    repo: str | Path, *, target: str, diff: str | None = None, budget: float | None = None, **settings: object
) -> MutateResult:
    """`redfirst mutate`."""
    from .commands import mutate as mutating
    from .trackers import clones

    return mutating.mutate(clones.local(repo), target=target, diff=diff, budget=budget, flags=settings)


def chat(
    repo: str | Path,
    message: str,
    *,
    conversation: str | None = None,
    progress: Callable[[str], None] = lambda text: None,
    **settings: object,
) -> ChatResult:
    """`redfirst chat -m`. To go on, give the result's `conversation`. `progress` hears of each step as it begins."""
    from .chat.session import Session

    with Session.open(str(repo), settings, name=conversation) as session:
        return session.send(message, None, progress)


def approve(run_id: str, *, by: str | None = None, reason: str = "") -> RunResult:
    """`redfirst approve`."""
    from .commands import run as running
    from .runs.waivers import observe

    return running.answer(run_id, approved=True, known=observe("python-api"), by=by, reason=reason)


def reject(run_id: str, *, by: str | None = None, reason: str = "") -> RunResult:
    """`redfirst reject`."""
    from .commands import run as running
    from .runs.waivers import observe

    return running.answer(run_id, approved=False, known=observe("python-api"), by=by, reason=reason)


def resume(run_id: str, **settings: object) -> RunResult:
    """`redfirst resume`. Raises BadInput for a run that is unknown, finished or still running."""
    from .commands import run as running

    return running.resume(run_id, flags=settings)


def runs(
    *,
    status: str | None = None,
    outcome: str | None = None,
    skill: str | None = None,
    repo: str | Path | None = None,
    since: str | None = None,
    rule: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    having: str | None = None,
    began: str | None = None,
    limit: int | None = None,
) -> RunList:
    """`redfirst runs`."""
    from .commands.audit.selection import Wanted
    from .commands.runs import find_runs
    from .runs.sources import local_source
    from .runs.summaries import list_runs

    wanted = Wanted(rule=rule, agent=agent, model=model, having=having, began=began)
    others = {"status": status, "outcome": outcome, "repo": repo}
    return find_runs(list_runs, local_source(), wanted, skill=skill, since=since, limit=limit, **others)


def prune(*, older_than: str = "30d", logs: bool = False, dry_run: bool = False) -> Pruned:
    """`redfirst prune`."""
    from .runs import prune as pruning

    return pruning.prune(older_than=older_than, logs=logs, dry_run=dry_run)


def verify_audit(run: str | Path, *, head: str | None = None) -> Verification:
    """`redfirst audit verify`, for a run's id or a log's path."""
    from .commands import audit

    return audit.verify_run(str(run), head=head)
