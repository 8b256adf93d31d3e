"""`demo` and `doctor`."""

import sys

from typer import Context, Exit

from . import options


def demo(
    context: Context,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    python: options.Python = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Take a bundled buggy project from issue to red to green. It needs no key."""
    from .. import demonstration
    from .screen import Display, show_run

    repo = demonstration.lay_out()
    print(f"The project is in {repo}. Its issue:\n\n{demonstration.issue().text}", file=sys.stderr)
    with Display().live() as display:
        result = demonstration.run(repo, options.settings_among(context.params), display)
    show_run(result, as_json=as_json)
    raise Exit(result.exit_code)


def doctor(
    context: Context,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Check git, the sandbox and the model, and say how to mend each."""
    from ..health import examine
    from .screen import print_json, printable

    checks = examine(options.settings_among(context.params))
    ok = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": [check.model_dump() for check in checks]})
    else:
        for check in checks:
            print(printable(f"{'ok' if check.ok else 'FAIL':<5}{check.name:<9}{check.detail} {check.remedy}".rstrip()))
    raise Exit(0 if ok else 3)
