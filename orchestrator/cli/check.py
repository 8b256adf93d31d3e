"""`check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ...policies.errors import BadInput, RedfirstError
from . import options

if TYPE_CHECKING:
    from ..runs.results import CheckResult


@options.with_settings(*options.ENVIRONMENT, "all_tests", "advisory", "max_seconds", "trust_repo_skills")
def check(
    repo: Annotated[str, Argument(help="A git repository, or its URL.")],
    base: Annotated[str, Option(metavar="REV", help="The branch that the change is meant for.")],
    head: Annotated[str | None, Option(metavar="REV", help="The change; by default, the working tree.")] = None,
    staged: Annotated[bool, Option("--staged", help="Judge what is staged, as a pre-commit hook does.")] = False,
    skill: Annotated[str | None, options.a_skill("Hold it to a skill; `refactor` needs no red.")] = None,
    issue: Annotated[str | None, Option(metavar="FILE|URL|-", help="The report that it claims to settle.")] = None,
    allow: options.Allow = None,
    reason: options.Reason = "",
    by: options.By = None,
    pull_request: Annotated[
        str | None, Option(metavar="URL", help="On GitHub; a maintainer's approval of --head allows a review.")
    ] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE|-", help="Write a pull request comment.")] = None,
    sarif: Annotated[Path | None, Option(metavar="FILE|-", help="Write the findings as SARIF.")] = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Prove red before green on a change, whoever wrote it. Needs no model."""
    from ..commands import check as checking
    from ..reports.screen import Display, show_check
    from ..runs import inputs
    from ..runs.results import CheckResult, error_result
    from ..runs.waivers import Allowance, observe
    from ..trackers import clones

    piped = [path for path in (markdown, sarif) if str(path) == "-"]
    if len(piped) + as_json > 1:
        raise BadInput("Only one report can go to standard output.", "Give the others a file.")
    try:
        with Display().live() as display:
            report = inputs.issue_from(issue)
            result = checking.check(
                clones.for_check(repo, head),
                base=base,
                head=head,
                staged=staged,
                skill=skill,
                issue=report,
                allow=Allowance(allow or (), reason, by, observe("command-line")),
                pull_request=pull_request,
                flags=flags,
                listener=display,
            )
    except RedfirstError as error:  # an earlier check's report must not be taken for this one's
        _write(error_result(CheckResult, str(error), error.exit_code), markdown, sarif)
        raise
    _write(result, markdown, sarif)
    if not piped:
        show_check(result, as_json=as_json)
    raise Exit(result.exit_code)


def _write(result: CheckResult, markdown_file: Path | None, sarif_file: Path | None) -> None:
    import json

    from ..reports.markdown import markdown
    from ..reports.sarif import sarif
    from ..reports.screen import printable

    forms = {
        markdown_file: lambda: printable(markdown(result)),
        sarif_file: lambda: json.dumps(sarif(result), indent=2),
    }
    for file, render in forms.items():
        if str(file) == "-":
            print(render())
        elif file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(render(), encoding="utf-8")
