"""The option that points a command at the team's queue."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from ..queue.client import Team

Redis = Annotated[str | None, Option(metavar="URL", help="The team's Redis; by default, $REDFIRST_REDIS.")]
Local = Annotated[bool, Option("--local", help="This machine's runs, even if $REDFIRST_REDIS is set.")]
Wait = Annotated[bool, Option("--wait/--no-wait", help="On the queue: follow the run until it ends or asks.")]


def connect(flag: str | None) -> Team:
    from ...policies.extras import needing
    from ..queue.address import required

    url = required(flag)
    with needing("team"):
        from ..queue.client import Team
    return Team(url)


def chosen(flag: str | None, *, local: bool = False, run: str | None = None) -> Team | None:
    """The queue, if one is named. The variable alone does not hide a run that this machine has."""
    from ...policies.errors import BadInput
    from ..queue.address import address
    from ..runs.store import RunFolder

    if local and flag:
        raise BadInput("--local and --redis contradict each other.", "Leave one of them out.")
    if local or address(flag) is None:
        return None
    if run and flag is None and any(x.id.startswith(run) or x.id.endswith(run) for x in RunFolder.every()):
        return None
    return connect(flag)
