"""`serve` and `tokens`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ...policies.extras import needing
from . import options
from .overview import Commands
from .queue_options import Redis

if TYPE_CHECKING:
    from ..server.tokens import Tokens

app = Typer()
tokens = Typer(cls=Commands, no_args_is_help=True, help="Make, list and revoke the tokens of `serve`.")
app.add_typer(tokens, name="tokens")
Name = Annotated[str, Argument(metavar="NAME", help="Whose it is. Their approvals are logged under it.")]


@app.command()
@options.with_settings(*options.ALL, without=["seed", "project", "all_tests"])
def serve(
    repo: Annotated[
        list[str] | None,
        Option(metavar="PATH|URL", envvar="REDFIRST_REPOS", help="A repo that requests may run; repeatable."),
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any that is free.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", envvar="REDFIRST_HOSTS", help="A name by which the server is reached; repeatable."),
    ] = None,
    redis: Redis = None,
    jobs: Annotated[int, Option(min=1, metavar="N", help="Runs and chat messages at once on this machine.")] = 2,
    rate: Annotated[int, Option(min=1, metavar="N", help="Requests a second for each token.")] = 50,
    label: Annotated[str, Option(metavar="NAME", help="The label on which a webhook starts a run.")] = "redfirst",
    pr: Annotated[bool, Option("--pr", help="Open a pull request for each run of the form or a webhook.")] = False,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Serve pages and an API for runs, approvals, adherence and the chat."""
    import json

    from ..hooked import refuse_agent
    from ..queue.address import address
    from ..reports.screen import printable
    from ..server.tokens import ROLES

    with needing("team"):
        from ..server import serve as server

        given = server.Options(
            repos=repo or (),
            host=host,
            allowed_hosts=allow_host or (),
            redis=address(redis),
            jobs=jobs,
            rate=rate,
            label=label,
            pr=pr,
        )
        service = server.open_service(given, flags)
    has_tokens = bool(service.tokens.all())
    if not has_tokens:
        refuse_agent("make the server's first token")  # it has every role, and is shown only once
    listener, url = server.listen(host, port)
    first, secret = (None, None) if has_tokens else service.tokens.new(_user(), ROLES)
    names = [each.name for each in service.repos]
    lines = [f"redfirst serves {'the team' if given.redis else 'this machine'}'s runs at {url}"]
    if first:
        lines += [f"\nSign in as {first.name}, with every role:\n\n  {url}/signin#{secret}\n"]
        lines += ["The part after # is your token. It is shown only this once."]
    else:
        lines += ["To get a token: redfirst tokens new NAME --role submit --role approve"]
    lines += [f"Repos that may be run: {', '.join(names)}" if names else "To start runs there, add --repo PATH|URL."]
    if server.is_exposed(listener):
        lines += ["Other machines can connect: put HTTPS in front, and name the server with --allow-host."]
    said = {"version": 1, "url": url, "token": secret, "repos": names, "store": "team" if given.redis else "local"}
    print(json.dumps(said) if as_json else printable("\n".join(lines)), flush=True)
    server.serve(service, listener)


@tokens.command()
def new(
    name: Name,
    role: Annotated[
        list[str] | None, options.one_of("view|submit|approve", "Repeatable. Every token can view.")
    ] = None,
    redis: Redis = None,
    as_json: options.Json = False,
) -> None:
    """Make a token, and print it this once."""
    import sys

    from ..hooked import refuse_agent
    from ..reports.screen import print_json

    refuse_agent("make a token")  # it could approve with one
    token, secret = _tokens(redis).new(name, role or ())
    if as_json:
        print_json({**token.model_dump(exclude={"hash"}), "token": secret})
        return
    print(f"The token of {token.name} ({', '.join(token.roles)}) is shown only this once:", file=sys.stderr)
    print(secret)


@tokens.command("list")
def list_tokens(redis: Redis = None, as_json: options.Json = False) -> None:
    """List names and roles."""
    from ..reports.screen import print_json, printable

    found = _tokens(redis).all()
    if as_json:
        print_json({"version": 1, "tokens": [token.model_dump(exclude={"hash", "version"}) for token in found]})
        return
    width = max((len(token.name) for token in found), default=0)
    lines = [f"{token.name:<{width}}  {token.created[:10]}  {', '.join(token.roles)}" for token in found]
    print(printable("\n".join(lines)) or "There are no tokens. `redfirst tokens new NAME` makes one.")


@tokens.command()
def revoke(name: Name, redis: Redis = None, as_json: options.Json = False) -> None:
    """End a token and its sign-ins, at once."""
    from ..reports.screen import print_json

    _tokens(redis).revoke(name)
    if as_json:
        print_json({"version": 1, "revoked": name})
    else:
        print(f"The token of {name} is revoked.")


def _tokens(redis: str | None) -> "Tokens":
    from ..queue.address import address
    from ..server.tables import LocalTable
    from ..server.tokens import Tokens

    if (url := address(redis)) is None:
        return Tokens(LocalTable)
    with needing("team"):
        from ..queue.client import Team
    return Tokens(Team(url).shared)


def _user() -> str:
    import getpass
    import re
    from contextlib import suppress

    with suppress(KeyError, OSError):
        return re.sub(r"^\W+|[^\w.@-]", "", getpass.getuser())[:64] or "admin"
    return "admin"
