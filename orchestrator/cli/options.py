"""Options that several commands share. Each is named after its setting."""

from collections.abc import Mapping
from typing import Annotated

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to standard error.")]
Run = Annotated[str, Argument(metavar="RUN", help="A run's id, or a start or end of it.")]
Model = Annotated[str | None, Option(metavar="PROVIDER:NAME", help="openai:NAME, anthropic:NAME or ollama:NAME.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="The model's endpoint, if not the provider's own.")]
Temperature = Annotated[float | None, Option(help="The model's sampling temperature.")]
Seed = Annotated[int | None, Option(help="The model's sampling seed.")]
ModelTimeout = Annotated[float | None, Option(metavar="SECONDS", help="How long one model call may take.")]
ModelTools = Annotated[str | None, Option(metavar="auto|on|off", help="Whether the model can call tools.")]
Python = Annotated[
    str | None, Option(metavar="PATH|VERSION", help="An environment to use as it is, or the version to build one on.")
]
Sandbox = Annotated[str | None, Option(metavar="auto|bubblewrap|docker|none", help="Where the repo's code runs.")]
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
