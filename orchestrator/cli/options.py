"""Options that several commands share. Those for settings come in groups; see `with_settings`."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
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
Skill = Annotated[str | None, a_skill("By default, the labels and words of the issue choose.")]
Target = Annotated[str | None, Option(metavar="PATH", help="The file or folder of the repo to work on.")]
Against = Annotated[str | None, Option(metavar="REV", help="A revision on which the code was faster.")]
NoFix = Annotated[bool, Option("--no-fix", help="Deliver only the failing test.")]
Patch = Annotated[Path | None, Option(metavar="FILE", help="The fix, as a unified diff.")]
Strategy = Annotated[list[str] | None, Option(metavar="NAME", help="Use only this strategy; repeatable.")]
Pr = Annotated[bool, Option("--pr", help="Push the branch, and open a pull or merge request.")]
Budget = Annotated[
    float | None, Option("--budget", metavar="SECONDS", help="Time for each search. Judging its finds adds to it.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to standard error.")]
Run = Annotated[str, Argument(metavar="RUN", autocompletion=run_ids, help="A run's id, or a start or end of it.")]
Model = Annotated[
    str | None, Option(metavar="PROVIDER:NAME", help="Such as anthropic:NAME, openai:NAME or ollama:NAME.")
]
Allow = Annotated[list[str] | None, Option(metavar="ID", help="Allow this review, or waive this finding; repeatable.")]
By = Annotated[str | None, Option(metavar="NAME", help="A name for the log, kept as a claim; by default, git's.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why you decide so, for the audit log.")]
Flags = dict[str, object]  # settings from the command line, by name; None for one that was not given

_SETTINGS: dict[str, object] = {
    "model": Model,
    "base_url": Annotated[str | None, Option(metavar="URL", help="The model's endpoint, if not the provider's own.")],
    "temperature": Annotated[float | None, Option(help="The model's sampling temperature.")],
    "seed": Annotated[int | None, Option(help="The model's sampling seed.")],
    "model_timeout": Annotated[float | None, Option(metavar="SECONDS", help="How long one model call may take.")],
    "model_tools": Annotated[str | None, one_of("auto|on|off", "Whether the model can call tools.")],
    "python": Annotated[
        str | None,
        Option(metavar="PATH|VERSION", help="An environment to use as it is, or the version to build one on."),
    ],
    "sandbox": Annotated[str | None, one_of("auto|bubblewrap|docker|none", "Where the repo's code runs.")],
    "image": Annotated[str | None, Option(metavar="NAME", help="The Docker image to run in.")],
    "project": Annotated[
        str | None, Option(metavar="FOLDER", help="The project's folder, in a repo that holds several.")
    ],
    "all_tests": Annotated[
        bool | None, Option("--all-tests", help="Run the whole suite, not only what the change can affect.")
    ],
    "advisory": Annotated[
        list[str] | None,
        Option(metavar="RULE|review|all", help="Report this as ever, but let it block nothing; repeatable."),
    ],
    "max_attempts": Annotated[int | None, Option(help="Proposals by one strategy in one phase.")],
    "max_seconds": Annotated[float | None, Option(help="Time for the whole run.")],
    "max_tokens": Annotated[int | None, Option(help="Tokens for the whole run.")],
    "max_dollars": Annotated[float | None, Option(help="Money for the whole run.")],
    "trust_repo_skills": Annotated[
        bool | None, Option("--trust-repo-skills", help="Let the repo's skills replace yours and the bundled ones.")
    ],
}
ENDPOINT = ("model", "base_url")
MODEL = (*ENDPOINT, "temperature", "seed", "model_timeout", "model_tools")
ENVIRONMENT = ("python", "sandbox", "image", "project")
SPEND = ("max_seconds", "max_tokens", "max_dollars")
BUDGET = ("max_attempts", *SPEND)
ALL = (*MODEL, *ENVIRONMENT, "all_tests", *BUDGET, "trust_repo_skills")

Command = Callable[..., None]


def with_settings(
    *names: str, without: Sequence[str] = (), reworded: Mapping[str, object] | None = None
) -> Callable[[Command], Command]:
    """Puts an option for each of these settings in the place of the command's `flags` parameter.

    The command gets their values as `flags`, with those of its own parameters that are named after a setting.
    """
    declared = {**_SETTINGS, **(reworded or {})}
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=declared[name])
        for name in names
        if name not in without
    ]

    def decorate(command: Command) -> Command:
        own = signature(command, eval_str=True).parameters
        parameters: list[Parameter] = []
        for parameter in own.values():
            if parameter.name == "flags":
                parameters += added
            else:
                parameters.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

        @wraps(command)
        def with_flags(**arguments: object) -> None:
            from ..settings import Settings

            flags = {name: value for name, value in arguments.items() if name in Settings.model_fields}
            command(flags=flags, **{name: value for name, value in arguments.items() if name in own})

        # Typer reads a command's options from these two.
        with_flags.__dict__["__signature__"] = Signature(parameters)
        with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_flags

    return decorate
