"""`mcp`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options


@options.with_settings(
    *options.ENDPOINT, *options.ENVIRONMENT, "all_tests", "max_attempts", "max_seconds", "trust_repo_skills"
)
def mcp(
    repos: Annotated[
        list[Path] | None, Argument(metavar="[REPO]...", help="All that the agent can reach; by default, this repo.")
    ] = None,
    allow_skill: Annotated[
        list[str] | None, Option(metavar="NAME", help="Let the agent use a skill that needs no red; repeatable.")
    ] = None,
    *,
    flags: options.Flags,
) -> None:
    """Serve your own coding agent over MCP, on standard input and output. Needs no model."""
    from ..mcp.context import Grant

    grant = Grant.of(repos or [Path.cwd()], flags, allow_skill or ())
    from ..mcp.server import McpServer

    McpServer(grant).serve()
