"""`run`, `approve` and `reject`."""

from typing import Annotated

from typer import Exit, Option

from . import options, queue_options


@options.with_settings(*options.ALL)
def run(
    repo: options.Repo,
    issue: Annotated[
        str | None, Option(metavar="FILE|URL|-", help="Text, Markdown, or an issue of GitHub, GitLab or Jira.")
    ] = None,
    skill: options.Skill = None,
    target: options.Target = None,
    against: options.Against = None,
    no_fix: options.NoFix = False,
    patch: options.Patch = None,
    strategy: options.Strategy = None,
    search_seconds: options.Budget = None,
    pr: options.Pr = False,
    allow: options.Allow = None,
    reason: options.Reason = "",
    by: options.By = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Reproduce an issue with a failing test, then fix it, on a new branch."""
    from ..runs import inputs

    report = inputs.read_issue(issue) if issue is not None else None
    fix = inputs.read_patch(patch) if patch else None
    from ..commands import run as running
    from ..reports.screen import Display, show_run
    from ..runs.waivers import Allowance, observe

    with Display().live() as display:
        result = running.start(
            repo,
            issue=report,
            skill=skill,
            target=target,
            against=against,
            fix=not no_fix,
            patch=fix,
            strategies=strategy or (),
            allow=Allowance(allow or (), reason, by, observe("command-line")),
            pr=pr,
            flags=flags,
            listener=display,
        )
    show_run(result, as_json=as_json)
    raise Exit(result.exit_code)


def approve(
    run: options.Run,
    by: options.By = None,
    reason: options.Reason = "",
    redis: queue_options.Redis = None,
    wait: queue_options.Wait = True,
    as_json: options.Json = False,
) -> None:
    """Let a paused run go on."""
    _answer(run, True, by, reason, redis, wait, as_json)


def reject(
    run: options.Run,
    by: options.By = None,
    reason: options.Reason = "",
    redis: queue_options.Redis = None,
    wait: queue_options.Wait = True,
    as_json: options.Json = False,
) -> None:
    """End a paused run with what it has."""
    _answer(run, False, by, reason, redis, wait, as_json)


def _answer(
    run: str, approved: bool, by: str | None, reason: str, redis: str | None, wait: bool, as_json: bool
) -> None:
    if team := queue_options.chosen(redis, run=run):
        from functools import partial

        from ..queue.backlog import person
        from .queue_output import steer

        answer = partial(team.answer, approved=approved, by=by or person(), reason=reason)
        raise Exit(steer(team, run, answer, wait=wait, as_json=as_json))
    from ..commands import run as running
    from ..reports.screen import Display, show_run
    from ..runs.waivers import observe

    known = observe("command-line")
    with Display().live() as display:
        result = running.answer(run, approved=approved, known=known, by=by, reason=reason, listener=display)
    show_run(result, as_json=as_json)
    raise Exit(result.exit_code)
