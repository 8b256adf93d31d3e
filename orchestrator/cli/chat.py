"""`chat`."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option

from ...policies.errors import BadInput
from . import options


@options.with_settings(*options.ALL)
def chat(
    repo: Annotated[str, Argument(help="A git repository, or its URL.")],
    message: Annotated[
        str | None, Option("--message", "-m", metavar="TEXT|-", help="Do this one request, and leave.")
    ] = None,
    go_on: Annotated[bool, Option("--continue", "-c", help="Go on with this repo's last conversation.")] = False,
    conversation: Annotated[str | None, Option(metavar="ID", help="Go on with this conversation.")] = None,
    search_seconds: options.Budget = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Ask for tests and fixes in your own words, follow on, and ask why."""
    if message is None and (as_json or not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())):
        cause = "--json is for one request." if as_json else "A conversation needs a terminal."
        raise BadInput(cause, "Give the request with -m TEXT, or with `-m -` on standard input.")
    from ..chat import terminal
    from ..chat.output import show
    from ..chat.session import Session
    from ..reports.screen import print_json

    with Session.open(repo, flags, go_on=go_on, name=conversation) as session:
        if message is None:
            terminal.converse(session)
            return
        result = terminal.one_message(session, _standard_input() if message == "-" else message)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        show(result)
    raise Exit(result.exit_code)


def _standard_input() -> str:
    from ...policies.text import decode
    from ..runs.inputs import LARGEST_EXPORT

    text = decode(sys.stdin.buffer.read(LARGEST_EXPORT) if sys.stdin else b"")
    if text is None:
        raise BadInput("Standard input is not text.", "Give the request as plain text.")
    return text
