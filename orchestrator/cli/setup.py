"""`init`, `demo` and `doctor`."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option

from . import options


@options.with_settings(*options.ENVIRONMENT, *options.ENDPOINT)
def init(
    repo: Annotated[str, Argument(help="A git repository, or its URL. Its last commit is tried.")] = ".",
    write: Annotated[bool, Option("--write", help="Save the proposed settings in the repo.")] = False,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """See that a repo's suite runs, learn why any of it does not, and get its settings."""
    from ..commands.init import command
    from ..reports.screen import Display, print_json
    from ..trackers import clones
    from .init_output import show

    with Display().live() as display:
        result = command.init(clones.local(repo), write=write, flags=flags, listener=display)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        show(result)
    raise Exit(result.exit_code)


@options.with_settings(*options.ENDPOINT, "python", "sandbox")
def demo(
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Take a bundled buggy project from issue to red to green. It needs no key."""
    from ..commands import demo as demonstration
    from ..reports.screen import Display, show_run

    repo = demonstration.lay_out()
    print(f"The project is in {repo}. Its issue:\n\n{demonstration.issue().text}", file=sys.stderr)
    with Display().live() as display:
        result = demonstration.run(repo, flags, display)
    show_run(result, as_json=as_json)
    raise Exit(result.exit_code)


@options.with_settings(*options.ENDPOINT, "sandbox")
def doctor(
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Check git, the sandbox and the model, and say how to mend each."""
    from ..commands.doctor import examine
    from ..reports.screen import print_json, printable

    checks = examine(flags)
    ok = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": [check.model_dump() for check in checks]})
    else:
        for check in checks:
            print(printable(f"{'ok' if check.ok else 'FAIL':<5}{check.name:<9}{check.detail} {check.remedy}".rstrip()))
    raise Exit(0 if ok else 3)
