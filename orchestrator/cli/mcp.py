"""`mcp`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from . import options


def mcp(
    context: Context,
    repos: Annotated[
        list[Path] | None, Argument(metavar="[REPO]...", help="All that the agent can reach; by default, this repo.")
    ] = None,
    allow_skill: Annotated[
        list[str] | None, Option(metavar="NAME", help="Let the agent use a skill that needs no red; repeatable.")
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    python: options.Python = None,
    sandbox: options.Sandbox = None,
    image: options.Image = None,
    project: options.Project = None,
    all_tests: options.AllTests = None,
    max_attempts: options.MaxAttempts = None,
    max_seconds: options.MaxSeconds = None,
    trust_repo_skills: options.TrustRepoSkills = None,
) -> None:
    """Serve your own coding agent over MCP, on standard input and output. Needs no model."""
    from ..mcp.context import Grant

    grant = Grant.of(repos or [Path.cwd()], options.settings_among(context.params), allow_skill or ())
    from ..mcp.server import Door

    Door(grant).serve()
