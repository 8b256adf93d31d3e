"""`strengthen`."""

from typing import Annotated

from typer import Exit, Option

from . import options


@options.with_settings(*options.ALL, without=["all_tests", "max_attempts"])
def strengthen(
    repo: options.Repo,
    target: Annotated[str | None, Option(metavar="PATH", help="The file or folder to work on.")] = None,
    diff: Annotated[str | None, Option(metavar="REV", help="Aim only at the lines changed since this.")] = None,
    skill: Annotated[
        str | None, options.a_skill("`redfirst skills list` has them; by default, unit tests are added.")
    ] = None,
    search_seconds: options.Budget = None,
    issue: Annotated[str | None, Option(metavar="FILE|URL|-", help="What you want, for a skill that asks.")] = None,
    strategy: options.Strategy = None,
    pr: options.Pr = False,
    allow: options.Allow = None,
    reason: options.Reason = "",
    by: options.By = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Add or mend tests on a new branch, each with the proof of what it adds."""
    from ..commands import run
    from ..reports.screen import Display, show_run
    from ..runs import inputs
    from ..runs.waivers import Allowance, observe

    with Display().live() as display:
        result = run.start(
            repo,
            issue=inputs.issue_from(issue),
            skill=skill,
            target=target,
            diff=diff,
            strategies=strategy or (),
            allow=Allowance(allow or (), reason, by, observe("command-line")),
            pr=pr,
            flags=flags,
            listener=display,
            command="strengthen",
        )
    show_run(result, as_json=as_json)
    raise Exit(result.exit_code)
