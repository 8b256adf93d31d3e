"""The `hook` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from ..hook import entry
from . import options
from .overview import Commands

app = Typer(
    cls=Commands, help="Hold Claude Code to red before green. With no command, answers one event from standard input."
)
Repo = Annotated[Path, Argument(help="The folder in which you start Claude Code.")]
Scope = Annotated[
    str, options.one_of("local|project|user", "For you in this repo, for everyone in it, or for you everywhere.")
]
Skill = Annotated[str | None, Option(metavar="NAME", help="The skill that each conversation starts with.")]
Seconds = Annotated[int, Option(metavar="N", min=1, max=86_400, help="Block if a decision takes longer.")]


@app.callback(invoke_without_command=True)
def hook(context: Context, skill: Skill = None, seconds: Seconds = entry.SECONDS) -> None:
    if context.invoked_subcommand is None:
        raise Exit(entry.main(skill, seconds))


@app.command()
def install(repo: Repo = Path(), scope: Scope = "local", skill: Skill = None, seconds: Seconds = entry.SECONDS) -> None:
    """Add the hook to Claude Code's settings, and keep the rest of them."""
    from ...sandbox.git.repository import Repository
    from ..hook import install as installing
    from ..hook.baseline import rules_for
    from ..reports.screen import printable
    from ..runs.skills import catalogue

    file = installing.file_for(repo, scope)
    if scope != "user":
        rules_for(Repository(repo), Repository(repo).resolve(), skill)
    elif skill:
        catalogue().get(skill)
    installing.install(file, shared=scope == "project", skill=skill, seconds=seconds)
    print(printable(f"The hook is in {file}. It takes effect in a new conversation."))


@app.command()
def uninstall(repo: Repo = Path(), scope: Scope = "local") -> None:
    """Take the hook out of Claude Code's settings, and keep the rest of them."""
    from ..hook import install as installing
    from ..reports.screen import printable

    file = installing.file_for(repo, scope)
    found = installing.uninstall(file)
    print(printable(f"The hook is out of {file}." if found else f"The hook is not in {file}. Try another --scope."))


@app.command()
def dispute(
    conversation: Annotated[str, Argument(help="As the refusal gives it.")],
    reason: Annotated[str, Option(metavar="TEXT", help="What the test expects wrongly, for the audit log.")],
) -> None:
    """For the agent: withdraw a frozen test that is wrong, and go back to red."""
    from ..hook import commands

    print(commands.dispute(conversation, reason))
