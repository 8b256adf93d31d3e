"""Options that several commands share. Each is named after its setting."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .completion import among, run_ids, skill_names


def one_of(choices: str, help: str) -> Any:
    """The settings check the value, so that a flag and a file give one message."""
    return Option(metavar=choices, autocompletion=among(choices), help=help)


def a_skill(help: str) -> Any:
    return Option(metavar="NAME", autocompletion=skill_names, help=help)


Repo = Annotated[str, Argument(help="A git repository, or its URL. Its last commit is the base.")]
Skill = Annotated[str | None, a_skill("By default, the triggers choose.")]
Target = Annotated[str | None, Option(metavar="PATH", help="The file or folder of the repo to work on.")]
Against = Annotated[str | None, Option(metavar="REV", help="A revision on which the code was faster.")]
NoFix = Annotated[bool, Option("--no-fix", help="Stop at the failing test.")]
Patch = Annotated[Path | None, Option(metavar="FILE", help="The fix, as a unified diff.")]
Strategy = Annotated[list[str] | None, Option(metavar="NAME", help="Use only this strategy; repeatable.")]
Pr = Annotated[bool, Option("--pr", help="Push the branch, and open a pull or merge request.")]
Budget = Annotated[
    float | None, Option("--budget", metavar="SECONDS", help="Time for each search. Judging its finds comes after.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to standard error.")]
Run = Annotated[str, Argument(metavar="RUN", autocompletion=run_ids, help="A run's id, or a start or end of it.")]
Model = Annotated[str | None, Option(metavar="PROVIDER:NAME", help="openai:NAME, anthropic:NAME or ollama:NAME.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="The model's endpoint, if not the provider's own.")]
Temperature = Annotated[float | None, Option(help="The model's sampling temperature.")]
Seed = Annotated[int | None, Option(help="The model's sampling seed.")]
ModelTimeout = Annotated[float | None, Option(metavar="SECONDS", help="How long one model call may take.")]
ModelTools = Annotated[str | None, one_of("auto|on|off", "Whether the model can call tools.")]
Python = Annotated[
    str | None, Option(metavar="PATH|VERSION", help="An environment to use as it is, or the version to build one on.")
]
Sandbox = Annotated[str | None, one_of("auto|bubblewrap|docker|none", "Where the repo's code runs.")]
Image = Annotated[str | None, Option(metavar="NAME", help="The Docker image to run in.")]
Project = Annotated[str | None, Option(metavar="FOLDER", help="The project's folder, in a repo that holds several.")]
AllTests = Annotated[
    bool | None, Option("--all-tests", help="Run the whole suite, not only what the change can affect.")
]
MaxAttempts = Annotated[int | None, Option(help="Proposals by one strategy in one phase.")]
MaxSeconds = Annotated[float | None, Option(help="Time for the whole run.")]
MaxTokens = Annotated[int | None, Option(help="Tokens for the whole run.")]
MaxDollars = Annotated[float | None, Option(help="Money for the whole run.")]
TrustRepoSkills = Annotated[
    bool | None, Option("--trust-repo-skills", help="Let the repo's skills replace yours and the bundled ones.")
]
Allow = Annotated[list[str] | None, Option(metavar="FINDING_ID", help="Waive this finding; repeatable.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who decides; by default, you as git knows you.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why you decide so, for the audit log.")]


def settings_among(arguments: Mapping[str, object]) -> dict[str, object]:
    from ..settings import Settings

    return {name: value for name, value in arguments.items() if name in Settings.model_fields}
