"""`strengthen`."""

from typing import Annotated

from typer import Context, Exit, Option

from . import options


def strengthen(
    context: Context,
    repo: options.Repo,
    target: Annotated[str, Option(metavar="PATH", help="The file or folder to work on.")],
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
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    temperature: options.Temperature = None,
    seed: options.Seed = None,
    model_timeout: options.ModelTimeout = None,
    model_tools: options.ModelTools = None,
    python: options.Python = None,
    sandbox: options.Sandbox = None,
    image: options.Image = None,
    project: options.Project = None,
    max_seconds: options.MaxSeconds = None,
    max_tokens: options.MaxTokens = None,
    max_dollars: options.MaxDollars = None,
    trust_repo_skills: options.TrustRepoSkills = None,
    as_json: options.Json = False,
) -> None:
    """Add or mend tests on a new branch, each with the proof of what it adds."""
    from ..commands import run
    from ..reports.screen import Display, show_run
    from ..runs import inputs
    from ..runs.waivers import Allowance

    with Display().live() as display:
        result = run.start(
            repo,
            issue=inputs.issue_from(issue),
            skill=skill,
            target=target,
            strategies=strategy or (),
            allow=Allowance(allow or (), reason, by),
            pr=pr,
            flags=options.settings_among(context.params),
            listener=display,
            command="strengthen",
        )
    show_run(result, as_json=as_json)
    raise Exit(result.exit_code)
